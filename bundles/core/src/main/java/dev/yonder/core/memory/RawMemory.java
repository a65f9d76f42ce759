package dev.yonder.core.memory;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Access without checks, for memory that the caller keeps alive and has bounded. A place is a primitive array and an offset
 * in that object, or null and an address.
 */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
public final class RawMemory {
    /** Every address as an offset, for a checked copy between a program's buffer and such memory. */
    public static final MemorySegment ADDRESSES = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    public static final long LONG_ARRAY_START = UnsafeApi.arrayBaseOffset(long[].class);
    public static final long INT_ARRAY_START = UnsafeApi.arrayBaseOffset(int[].class);

    private RawMemory() {}

    /** The two places may overlap. */
    public static void copy(@Nullable Object from, long fromAt, @Nullable Object to, long toAt, long length) {
        UnsafeApi.copyMemory(from, fromAt, to, toAt, length);
    }

    /** Copies a short range from a program's buffer, and throws as checked access does. */
    public static void copyFrom(MemorySegment buffer, long offset, long @Nullable [] to, long toAt, int length) {
        if (Raw.isStable(buffer) && Raw.isWithin(buffer, offset, length)) {
            UnsafeApi.copyMemory(Raw.base(buffer), Raw.offset(buffer) + offset, to, toAt, length);
            Reference.reachabilityFence(buffer);
        } else {
            MemorySegment.copy(buffer, offset, segmentAt(to, toAt), 0, length);
        }
    }

    /** Copies a short range into a program's buffer, and throws as checked access does. */
    public static void copyTo(long @Nullable [] from, long fromAt, MemorySegment buffer, long offset, int length) {
        if (Raw.isStable(buffer) && Raw.isWithin(buffer, offset, length) && !buffer.isReadOnly()) {
            UnsafeApi.copyMemory(from, fromAt, Raw.base(buffer), Raw.offset(buffer) + offset, length);
            Reference.reachabilityFence(buffer);
        } else {
            MemorySegment.copy(segmentAt(from, fromAt), 0, buffer, offset, length);
        }
    }

    /** Returns all from a place on. */
    private static MemorySegment segmentAt(long @Nullable [] words, long at) {
        return words == null
                ? ADDRESSES.asSlice(at)
                : MemorySegment.ofArray(words).asSlice(at - LONG_ARRAY_START);
    }

    /** Combines the first bytes of the source's elements into the target's. The type must have the operation. */
    public static void reduce(DataType type, ReduceOp op, long[] source, long[] target, int length) {
        Loops.reduce(type, op, source, LONG_ARRAY_START, target, LONG_ARRAY_START, length);
    }
}
