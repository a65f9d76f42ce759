package dev.yonder.core;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a peer exposes, as an origin sees it. Each call checks its arguments, and then either uses the direct lane or
 * publishes an operation to the ring. Steady traffic allocates nothing.
 *
 * <p>An operation reports to its completion, or without one to its {@link Target}. The caller keeps a buffer unchanged until
 * then. A call with a confined buffer returns only when the buffer is no longer needed, since no other thread may touch it.
 */
public interface RemoteRegion {
    /** A source up to this long is copied before the call returns. */
    int COPIED_AT_CALL_BYTES = 128;

    /** From this length on, a peer may send the bytes of a get from its own memory, some time after it has served the get. */
    int ZERO_COPY_BYTES = 32 << 10;

    /**
     * What the owner says of a region.
     *
     * @param base the offset by which callers name its first byte
     * @param label what errors call it
     * @param atomicsDomain the RDMA adapter that alone applies its atomics, if there is one
     */
    record Description(long id, long base, long byteSize, boolean readOnly, String label, OptionalLong atomicsDomain) {
        public Description(long id, long base, long byteSize, boolean readOnly, String label) {
            this(id, base, byteSize, readOnly, label, OptionalLong.empty());
        }
    }

    /**
     * Memory under an open id. Its owner may withdraw it at any time, and an operation then fails with {@code NOT_FOUND}, on the
     * direct lane too. The rules of the enclosing interface apply.
     */
    interface Open {
        /** Writes or fills the whole buffer. On the direct lane it allocates nothing. */
        Request<Void> move(boolean put, MemorySegment buffer, long at);

        /** Writes or fills the buffer, or pieces of it. */
        void move(boolean put, MemorySegment buffer, @Nullable Pieces pieces, long at, @Nullable Completion completion);

        /** As {@link RemoteRegion#atomic}, for an integer of 32 or 64 bits. */
        long atomic(AtomicOp op, DataType type, long at, long operand, long expected, @Nullable Completion completion);
    }

    Description description();

    /** Maps the memory now, whatever the route, so that an accumulate from a buffer that overlaps it is refused. */
    void mapNow();

    /** Writes the whole source. */
    void put(MemorySegment source, long at, @Nullable Completion completion);

    /** Fills the whole destination. */
    void get(MemorySegment destination, long at, @Nullable Completion completion);

    /** Writes pieces of the source as one operation. */
    void put(MemorySegment source, Pieces pieces, long at, @Nullable Completion completion);

    /** Fills pieces of the destination as one operation. */
    void get(MemorySegment destination, Pieces pieces, long at, @Nullable Completion completion);

    /** Accumulates, and fetches the old elements into {@code previous} if there is one. */
    void accumulate(
            MemorySegment source,
            @Nullable MemorySegment previous,
            DataType type,
            ReduceOp op,
            long at,
            @Nullable Completion completion);

    /** Accumulates pieces of the source as one operation. Each is a whole number of elements, aligned at the target. */
    void accumulate(
            MemorySegment source, Pieces pieces, DataType type, ReduceOp op, long at, @Nullable Completion completion);

    /** Applies an atomic. With no completion it waits and returns the old bits; with one it gives them there, and returns 0. */
    long atomic(AtomicOp op, DataType type, long at, long operand, long expected, @Nullable Completion completion);
}
