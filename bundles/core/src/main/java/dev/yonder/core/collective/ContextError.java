package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Why a context is broken: its collectives fail from one of them on, and so does every wait for a member.
 *
 * <pre>
 * 0 first sequence that fails   8 the fault's peer   12 its serial   16 the fault
 * </pre>
 */
record ContextError(long fromSequence, Fault fault) {
    private static final int FAULT_AT = Long.BYTES + 2 * Integer.BYTES;

    static ContextError decode(byte[] body) {
        ByteBuffer fields = ByteBuffer.wrap(body);
        Fault cause = Fault.decode(Arrays.copyOfRange(body, FAULT_AT, body.length), -1);
        return new ContextError(
                fields.getLong(), new Fault(cause.code(), cause.text(), fields.getInt(), fields.getInt()));
    }

    byte[] encode() {
        byte[] text = fault.encode();
        return ByteBuffer.allocate(FAULT_AT + text.length)
                .putLong(fromSequence)
                .putInt(fault.peer())
                .putInt(fault.serial())
                .put(text)
                .array();
    }

    /** The loss of the quorum acts as a revocation of every context. */
    boolean isRevocation() {
        return fault.code() == ErrorCode.REVOKED || fault.code() == ErrorCode.NO_QUORUM;
    }

    /** The loss of the quorum replaces any other error, and a revocation any but that. Otherwise the one that starts first stays. */
    boolean replaces(@Nullable ContextError earlier) {
        return earlier == null
                || fault.code() == ErrorCode.NO_QUORUM
                || (!earlier.isRevocation() && (isRevocation() || fromSequence < earlier.fromSequence));
    }
}
