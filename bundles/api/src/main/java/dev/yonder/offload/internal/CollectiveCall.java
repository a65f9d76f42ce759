package dev.yonder.offload.internal;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.offload.BufferRange;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * One member's part in a collective of {@code collectives}.
 *
 * @param source its bytes; in a broadcast, the one buffer
 * @param parts for {@link Kind#ALLTOALLV}, the length of what it sends to each member, and then of what it takes from each
 */
@SuppressWarnings("EnumOrdinal") // Constants are only ever added at the end.
public record CollectiveCall(
        Kind kind,
        DataType type,
        ReduceOp op,
        long root,
        BufferRange source,
        BufferRange destination,
        List<Long> parts) {
    /** Which collective. */
    public enum Kind {
        ALLREDUCE,
        ALLGATHER,
        BROADCAST,
        ALLTOALL,
        ALLTOALLV
    }

    public static CollectiveCall read(ByteBuffer from) {
        return new CollectiveCall(
                Kind.values()[from.get()],
                DataType.values()[from.get()],
                ReduceOp.values()[from.get()],
                from.getLong(),
                BufferRange.read(from),
                BufferRange.read(from),
                Stream.generate(from::getLong)
                        .limit(from.remaining() / Long.BYTES)
                        .toList());
    }

    public byte[] encode() {
        ByteBuffer to = ByteBuffer.allocate(3 + Long.BYTES * (1 + parts.size()) + 2 * BufferRange.BYTES)
                .put((byte) kind.ordinal())
                .put((byte) type.ordinal())
                .put((byte) op.ordinal())
                .putLong(root);
        destination.write(source.write(to));
        parts.forEach(to::putLong);
        return to.array();
    }

    /** Says all that the members must agree on. */
    public String signature() {
        return switch (kind) {
            case ALLREDUCE -> "allreduce of %d bytes of %s by %s".formatted(source.byteSize(), type, op);
            case ALLGATHER -> "allgather of " + source.byteSize() + " bytes";
            case BROADCAST -> "broadcast of " + source.byteSize() + " bytes from member " + root;
            case ALLTOALL -> "alltoall of " + source.byteSize() + " bytes";
            case ALLTOALLV -> "alltoallv";
        };
    }
}
