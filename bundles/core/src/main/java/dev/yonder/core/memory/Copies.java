package dev.yonder.core.memory;

import dev.yonder.core.Buffers;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.agrona.UnsafeApi;

/** Copies as {@link MemorySegment#copy} does, overlapping ranges included, and faster for the shortest and longest. */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
public final class Copies {
    /** The JDK copies a few MiB at once past the caches, which pays only for what would not fit in them. */
    private static final long CACHED_STEP = 1 << 20;
    /** A copy holds off the JVM's safepoints, so even the longest goes in steps. */
    private static final long LONG_STEP = 16 << 20;

    private Copies() {}

    public static void copy(MemorySegment from, long fromAt, MemorySegment to, long toAt, long length) {
        if (length > CACHED_STEP) {
            copyPartOf(length, from, fromAt, to, toAt, length);
        } else if (Raw.isStable(from)
                && Raw.isStable(to)
                && Raw.isWithin(from, fromAt, length)
                && Raw.isWithin(to, toAt, length)
                && !to.isReadOnly()) {
            UnsafeApi.copyMemory(
                    Raw.base(from), Raw.offset(from) + fromAt, Raw.base(to), Raw.offset(to) + toAt, length);
            Reference.reachabilityFence(from);
            Reference.reachabilityFence(to);
        } else {
            copyChecked(from, fromAt, to, toAt, length);
        }
    }

    /** The JDK's short copy is slow in a program with several kinds of segment, unless the JIT is told their class. */
    private static void copyChecked(MemorySegment from, long fromAt, MemorySegment to, long toAt, long length) {
        if (Buffers.isNative(from) && Buffers.isNative(to)) {
            MemorySegment.copy(Buffers.asNative(from), fromAt, Buffers.asNative(to), toAt, length);
        } else {
            MemorySegment.copy(from, fromAt, to, toAt, length);
        }
    }

    /** Copies in the steps that suit a copy of {@code whole} bytes. */
    static void copyPartOf(long whole, MemorySegment from, long fromAt, MemorySegment to, long toAt, long length) {
        long longest = whole > LONG_STEP ? LONG_STEP : CACHED_STEP;
        boolean backwards =
                to.address() + toAt > from.address() + fromAt && to.address() + toAt < from.address() + fromAt + length;
        for (long done = 0; done < length; done += longest) {
            long step = Math.min(longest, length - done);
            long at = backwards ? length - done - step : done;
            MemorySegment.copy(from, fromAt + at, to, toAt + at, step);
        }
    }

    /** Says whether two ranges of one length share a byte. */
    @SuppressWarnings("ReferenceEquality")
    public static boolean overlap(MemorySegment one, long oneAt, MemorySegment other, long otherAt, long length) {
        if (Raw.isArray(one) || Raw.isArray(other)) {
            return Raw.isArray(one)
                    && Raw.isArray(other)
                    && Raw.base(one) == Raw.base(other)
                    && Math.abs(Raw.offset(one) + oneAt - Raw.offset(other) - otherAt) < length;
        }
        return Math.abs(one.address() + oneAt - other.address() - otherAt) < length
                && one.heapBase().equals(other.heapBase());
    }
}
