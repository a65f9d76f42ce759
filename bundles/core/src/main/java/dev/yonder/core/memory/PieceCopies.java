package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.Pieces;
import dev.yonder.core.Buffers;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/** Copies runs of short pieces in tight loops. They move in their order, and each as if through a buffer. Any thread. */
public final class PieceCopies {
    /** A longer piece is worth a copy of its own. */
    private static final long SHORT_BYTES = 4096;

    private static final int LONGEST_RUN = 1024;

    private PieceCopies() {}

    /**
     * Copies pieces from the {@code first} on and below the {@code end}, and returns how many. That is 0 if the first is long, for the caller to copy.
     *
     * @param offset where the pieces' remote offsets start in the memory
     * @param put whether they go from the buffer to the memory
     */
    public static int copyRun(
            MemorySegment buffer, MemorySegment memory, long offset, Pieces pieces, long first, long end, boolean put) {
        long length = pieces.length(first);
        if (length > SHORT_BYTES) {
            return 0;
        }
        int count = (int) Math.min(end - first, LONGEST_RUN);
        if (count == 1 || !pieces.isStrided()) {
            return copyListed(buffer, memory, offset, pieces, first, count, put);
        }
        long local = pieces.localOffset(first);
        long remote = offset + pieces.remoteOffset(first);
        if (put) {
            copyStrided(buffer, local, pieces.localOffset(1), memory, remote, pieces.remoteOffset(1), count, length);
        } else {
            copyStrided(memory, remote, pieces.remoteOffset(1), buffer, local, pieces.localOffset(1), count, length);
        }
        return count;
    }

    /** Says whether no two pieces write the same byte. It says no for a list of pieces so short that finding out would cost too much. */
    static boolean mayGoInAnyOrder(Pieces pieces, boolean put) {
        if (pieces.isStrided()) {
            return pieces.count() < 2 || (put ? pieces.remoteOffset(1) : pieces.localOffset(1)) >= pieces.length(0);
        } else if (pieces.byteSize() < pieces.count() * SHORT_BYTES) {
            return false;
        }
        long[] starts = new long[(int) pieces.count()];
        long[] ends = new long[starts.length];
        for (int i = 0; i < starts.length; i++) {
            starts[i] = put ? pieces.remoteOffset(i) : pieces.localOffset(i);
            ends[i] = starts[i] + pieces.length(i);
        }
        Arrays.sort(starts);
        Arrays.sort(ends);
        for (int i = 1; i < starts.length; i++) {
            if (starts[i] < ends[i - 1]) {
                return false;
            }
        }
        return true;
    }

    private static int copyListed(
            MemorySegment buffer,
            MemorySegment memory,
            long offset,
            Pieces pieces,
            long first,
            int count,
            boolean put) {
        Raw.checkWithin(buffer, 0, pieces.localExtent());
        Raw.checkWithin(memory, offset, pieces.remoteExtent());
        MemorySegment source = put ? buffer : memory;
        MemorySegment target = put ? memory : buffer;
        Object sourceHold = Raw.hold(source);
        Object targetHold = target.isReadOnly() ? null : Raw.hold(target);
        boolean held = sourceHold != null && targetHold != null;
        Object sourceBase = held ? Raw.base(source) : null;
        Object targetBase = held ? Raw.base(target) : null;
        long sourceStart = held ? Raw.offset(source) : 0;
        long targetStart = held ? Raw.offset(target) : 0;
        int done = 0;
        for (; done < count && pieces.length(first + done) <= SHORT_BYTES; done++) {
            long length = pieces.length(first + done);
            long local = pieces.localOffset(first + done);
            long remote = offset + pieces.remoteOffset(first + done);
            long from = put ? local : remote;
            long to = put ? remote : local;
            if (held) {
                UnsafeApi.copyMemory(sourceBase, sourceStart + from, targetBase, targetStart + to, length);
            } else {
                Copies.copy(source, from, target, to, length);
            }
        }
        if (sourceHold != null && targetHold != null) {
            Raw.release(source, sourceHold);
            Raw.release(target, targetHold);
        }
        return done;
    }

    /** Copies one or more short pieces, whose starts are a stride apart on each side. No stride is negative. */
    public static void copyStrided(
            MemorySegment source,
            long from,
            long fromStride,
            MemorySegment target,
            long to,
            long toStride,
            int count,
            long length) {
        Raw.checkWithin(source, from, extent(count, length, fromStride));
        Raw.checkWithin(target, to, extent(count, length, toStride));
        Object sourceHold = Raw.hold(source);
        Object targetHold = target.isReadOnly() ? null : Raw.hold(target);
        boolean words = length >= Long.BYTES && length <= 2 * Long.BYTES;
        if (sourceHold != null && targetHold != null) {
            strided(
                    Raw.base(source),
                    Raw.offset(source) + from,
                    fromStride,
                    Raw.base(target),
                    Raw.offset(target) + to,
                    toStride,
                    count,
                    length);
        } else if (words && targetHold != null && Buffers.isNative(source)) {
            readWords(source, from, fromStride, Raw.base(target), Raw.offset(target) + to, toStride, count, length);
        } else if (words && sourceHold != null && Buffers.isNative(target)) {
            writeWords(Raw.base(source), Raw.offset(source) + from, fromStride, target, to, toStride, count, length);
        } else {
            for (int i = 0; i < count; i++) {
                Copies.copy(source, from + i * fromStride, target, to + i * toStride, length);
            }
        }
        if (sourceHold != null) {
            Raw.release(source, sourceHold);
        }
        if (targetHold != null) {
            Raw.release(target, targetHold);
        }
    }

    /** Returns how far strided pieces reach, or -1 if a value is negative or there is no piece. */
    private static long extent(int count, long length, long stride) {
        return count <= 0 || (length | stride) < 0 ? -1 : Math.addExact(Math.multiplyExact(count - 1, stride), length);
    }

    /** A piece of up to two words is a first word and a last one, which may overlap. */
    private static void strided(
            @Nullable Object source,
            long from,
            long fromStride,
            @Nullable Object target,
            long to,
            long toStride,
            int count,
            long length) {
        if (length < Integer.BYTES || length > 2 * Long.BYTES) {
            for (int i = 0; i < count; i++, from += fromStride, to += toStride) {
                UnsafeApi.copyMemory(source, from, target, to, length);
            }
        } else if (length < Long.BYTES) {
            long last = length - Integer.BYTES;
            for (int i = 0; i < count; i++, from += fromStride, to += toStride) {
                int word = UnsafeApi.getInt(source, from);
                if (last > 0) {
                    UnsafeApi.putInt(target, to + last, UnsafeApi.getInt(source, from + last));
                }
                UnsafeApi.putInt(target, to, word);
            }
        } else {
            long last = length - Long.BYTES;
            for (int i = 0; i < count; i++, from += fromStride, to += toStride) {
                long word = UnsafeApi.getLong(source, from);
                if (last > 0) {
                    UnsafeApi.putLong(target, to + last, UnsafeApi.getLong(source, from + last));
                }
                UnsafeApi.putLong(target, to, word);
            }
        }
    }

    /** As the last loop of {@link #strided}, from a native source that another thread could free. */
    private static void readWords(
            MemorySegment source,
            long from,
            long fromStride,
            @Nullable Object target,
            long to,
            long toStride,
            int count,
            long length) {
        MemorySegment words = Buffers.asNative(source);
        long last = length - Long.BYTES;
        for (int i = 0; i < count; i++, from += fromStride, to += toStride) {
            long word = words.get(JAVA_LONG_UNALIGNED, from);
            if (last > 0) {
                UnsafeApi.putLong(target, to + last, words.get(JAVA_LONG_UNALIGNED, from + last));
            }
            UnsafeApi.putLong(target, to, word);
        }
    }

    /** The same, to such a target. */
    private static void writeWords(
            @Nullable Object source,
            long from,
            long fromStride,
            MemorySegment target,
            long to,
            long toStride,
            int count,
            long length) {
        MemorySegment words = Buffers.asNative(target);
        long last = length - Long.BYTES;
        for (int i = 0; i < count; i++, from += fromStride, to += toStride) {
            long word = UnsafeApi.getLong(source, from);
            if (last > 0) {
                words.set(JAVA_LONG_UNALIGNED, to + last, UnsafeApi.getLong(source, from + last));
            }
            words.set(JAVA_LONG_UNALIGNED, to, word);
        }
    }
}
