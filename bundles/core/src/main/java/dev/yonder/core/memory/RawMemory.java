package dev.yonder.core.memory;

import java.lang.foreign.MemorySegment;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Copies without checks, for memory that the caller keeps alive and has bounded. A place is a primitive array and an offset
 * in that object, or null and an address.
 */
public final class RawMemory {
    /** Every address as an offset, for a checked copy between a program's buffer and such memory. */
    public static final MemorySegment ADDRESSES = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    public static final long LONG_ARRAY_START = UnsafeApi.arrayBaseOffset(long[].class);
    public static final long INT_ARRAY_START = UnsafeApi.arrayBaseOffset(int[].class);

    private static final long SHORT_BYTES = 64;

    private RawMemory() {}

    /** The two places do not overlap. */
    public static void copy(@Nullable Object from, long fromAt, @Nullable Object to, long toAt, long length) {
        if (length > SHORT_BYTES || (length & (Long.BYTES - 1)) != 0) {
            UnsafeApi.copyMemory(from, fromAt, to, toAt, length);
            return;
        }
        for (long done = 0; done != length; done += Long.BYTES) {
            UnsafeApi.putLongUnaligned(to, toAt + done, UnsafeApi.getLongUnaligned(from, fromAt + done));
        }
    }
}
