package dev.yonder.offload.internal;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.internal.WireCodes;
import dev.yonder.offload.BufferRange;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * A command to the plugin {@code collectives}: one member's call of a collective.
 *
 * <pre>
 * kind (1)  type (1)  op (1)  root (8)  source (20)  destination (20)  parts (8 each)
 * </pre>
 *
 * @param source the member's data; in a broadcast, the one buffer
 * @param parts for {@link Kind#ALLTOALLV}, the length sent to each member, and then the length received from each
 */
public record CollectiveCall(
        Kind kind,
        DataType type,
        ReduceOp op,
        long root,
        BufferRange source,
        BufferRange destination,
        List<Long> parts) {
    private static final WireCodes.Table<Kind> KINDS = new WireCodes.Table<>(Kind.values(), kind -> kind.code);

    public enum Kind {
        ALLREDUCE(0),
        ALLGATHER(1),
        BROADCAST(2),
        ALLTOALL(3),
        ALLTOALLV(4);

        private final int code;

        Kind(int code) {
            this.code = code;
        }
    }

    public static CollectiveCall decode(ByteBuffer from) {
        return new CollectiveCall(
                KINDS.get(from.get(), "collective"),
                WireCodes.dataType(from.get()),
                WireCodes.reduceOp(from.get()),
                from.getLong(),
                BufferRange.read(from),
                BufferRange.read(from),
                Stream.generate(from::getLong)
                        .limit(from.remaining() / Long.BYTES)
                        .toList());
    }

    public byte[] encode() {
        ByteBuffer to = ByteBuffer.allocate(3 + Long.BYTES * (1 + parts.size()) + 2 * BufferRange.BYTES)
                .put((byte) kind.code)
                .put((byte) WireCodes.of(type))
                .put((byte) WireCodes.of(op))
                .putLong(root);
        destination.write(source.write(to));
        parts.forEach(to::putLong);
        return to.array();
    }

    /** Describes the arguments that the members must agree on. */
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
