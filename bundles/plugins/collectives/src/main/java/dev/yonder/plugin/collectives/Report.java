package dev.yonder.plugin.collectives;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.offload.internal.CollectiveCall;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A command that one member's worker sends to every member, about its progress in one collective.
 *
 * <pre>
 * phase (1)  the collective's number (8)  the number of the sender's oldest open collective (8)  body
 * </pre>
 *
 * The body of {@link #ENTERED} is the host's {@link CollectiveCall}. The body of {@link #MOVED} is empty after a
 * success, and otherwise the name of an error code, a space and a text, in UTF-8.
 */
record Report(Command command) {
    static final byte ENTERED = 1;
    static final byte MOVED = 2;
    private static final int HEADER_BYTES = 1 + 2 * Long.BYTES;

    static byte[] encode(byte phase, long number, long oldestOpen, byte[] body) {
        return ByteBuffer.allocate(HEADER_BYTES + body.length)
                .put(phase)
                .putLong(number)
                .putLong(oldestOpen)
                .put(body)
                .array();
    }

    static byte[] encodeFailure(ErrorCode code, @Nullable String text) {
        return (code + " " + text).getBytes(UTF_8);
    }

    boolean isEntry() {
        return command.bytes()[0] == ENTERED;
    }

    Member sender() {
        return command.sender().orElseThrow();
    }

    long number() {
        return ByteBuffer.wrap(command.bytes()).getLong(1);
    }

    long oldestOpen() {
        return ByteBuffer.wrap(command.bytes()).getLong(1 + Long.BYTES);
    }

    CollectiveCall call() {
        return CollectiveCall.decode(ByteBuffer.wrap(command.bytes()).position(HEADER_BYTES));
    }

    boolean hasFailure() {
        return command.bytes().length > HEADER_BYTES;
    }

    /** Fails a host's command with this report's failure. */
    void passFailureTo(Command hostCommand) {
        String[] parts =
                new String(command.bytes(), HEADER_BYTES, command.bytes().length - HEADER_BYTES, UTF_8).split(" ", 2);
        hostCommand.fail(ErrorCode.valueOf(parts[0]), parts[1]);
    }
}
