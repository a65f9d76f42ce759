package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** Copies as {@link MemorySegment#copy} does, overlapping ranges included, and faster for the shortest and longest. */
public final class Copies {
    /** Under this the JDK copies by a loop, which is slow in a program that has several kinds of segment. */
    private static final long SHORT_BYTES = 64;
    /** The JDK copies a few MiB at once past the caches, which pays only for what would not fit in them. */
    private static final long CACHED_STEP = 1 << 20;
    /** A copy holds off the JVM's safepoints, so even the longest goes in steps. */
    private static final long LONG_STEP = 16 << 20;

    private Copies() {}

    public static void copy(MemorySegment from, long fromAt, MemorySegment to, long toAt, long length) {
        if (length > CACHED_STEP) {
            copyPartOf(length, from, fromAt, to, toAt, length);
        } else if (!Buffers.isNative(from) || !Buffers.isNative(to)) {
            MemorySegment.copy(from, fromAt, to, toAt, length);
        } else if (length >= Long.BYTES && length < SHORT_BYTES) {
            copyShort(from, fromAt, to, toAt, length);
        } else {
            MemorySegment.copy(Buffers.asNative(from), fromAt, Buffers.asNative(to), toAt, length);
        }
    }

    /** Reads every word before it writes one. Words from the two ends overlap in the middle. */
    private static void copyShort(
            MemorySegment source, long fromAt, MemorySegment destination, long toAt, long length) {
        MemorySegment from = Buffers.asNative(source);
        MemorySegment to = Buffers.asNative(destination);
        long first = from.get(JAVA_LONG_UNALIGNED, fromAt);
        long last = from.get(JAVA_LONG_UNALIGNED, fromAt + length - 8);
        if (length > 16) {
            long second = from.get(JAVA_LONG_UNALIGNED, fromAt + 8);
            long secondLast = from.get(JAVA_LONG_UNALIGNED, fromAt + length - 16);
            if (length > 32) {
                copyShort(from, fromAt + 16, to, toAt + 16, Math.max(length - 32, 8));
            }
            to.set(JAVA_LONG_UNALIGNED, toAt + length - 16, secondLast);
            to.set(JAVA_LONG_UNALIGNED, toAt + 8, second);
        }
        to.set(JAVA_LONG_UNALIGNED, toAt + length - 8, last);
        to.set(JAVA_LONG_UNALIGNED, toAt, first);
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
}
