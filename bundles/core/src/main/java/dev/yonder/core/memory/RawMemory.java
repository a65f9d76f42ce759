package dev.yonder.core.memory;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Access without checks, for memory that the caller keeps alive and has bounded. A place is a primitive array and an offset
 * in that object, or null and an address.
 */
public final class RawMemory {
    /** Every address as an offset, for a checked copy between a program's buffer and such memory. */
    public static final MemorySegment ADDRESSES = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    public static final long LONG_ARRAY_START = UnsafeApi.arrayBaseOffset(long[].class);
    public static final long INT_ARRAY_START = UnsafeApi.arrayBaseOffset(int[].class);

    private RawMemory() {}

    /** The two places may overlap. */
    public static void copy(@Nullable Object from, long fromAt, @Nullable Object to, long toAt, long length) {
        if (length > 0) {
            Raw.copy(from, fromAt, to, toAt, length);
        }
    }

    /** Combines the first bytes of the source's elements into the target's. The type must have the operation. */
    public static void reduce(DataType type, ReduceOp op, long[] source, long[] target, int length) {
        Loops.reduce(type, op, source, LONG_ARRAY_START, target, LONG_ARRAY_START, length);
    }
}
