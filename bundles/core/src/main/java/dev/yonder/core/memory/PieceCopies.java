package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.Pieces;
import java.lang.foreign.MemorySegment;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/** Copies runs of short pieces in tight loops. They move in their order, and each as if through a buffer. Any thread. */
public final class PieceCopies {
    /** A longer piece is worth a copy of its own. */
    private static final long SHORT_BYTES = 4096;

    private static final int LONGEST_RUN = 4096;

    private PieceCopies() {}

    /**
     * Copies pieces from the {@code first} on, and returns how many. That is 0 if the first is one for the caller to copy.
     *
     * @param offset where the pieces' remote offsets start in the memory
     * @param put whether they go from the buffer to the memory
     */
    public static int copyRun(
            MemorySegment buffer, MemorySegment memory, long offset, Pieces pieces, long first, boolean put) {
        if (pieces.length(first) > SHORT_BYTES || (put ? memory : buffer).isReadOnly()) {
            return 0;
        }
        Raw.checkWithin(buffer, 0, pieces.localExtent());
        Raw.checkWithin(memory, offset, pieces.remoteExtent());
        int count = (int) Math.min(pieces.count() - first, LONGEST_RUN);
        Object bufferHold = Raw.hold(buffer);
        Object memoryHold = Raw.hold(memory);
        if (memoryHold == null) {
            return 0;
        }
        Object base = Raw.base(memory);
        long remote = Raw.offset(memory) + offset;
        if (bufferHold == null) {
            count = checked(buffer, base, remote, pieces, first, count, put);
        } else {
            count = unchecked(Raw.base(buffer), Raw.offset(buffer), base, remote, pieces, first, count, put);
            Raw.release(buffer, bufferHold);
        }
        Raw.release(memory, memoryHold);
        return count;
    }

    private static int unchecked(
            @Nullable Object buffer,
            long local,
            @Nullable Object memory,
            long remote,
            Pieces pieces,
            long first,
            int count,
            boolean put) {
        if (count == 1 || !pieces.isStrided()) {
            return listed(buffer, local, memory, remote, pieces, first, count, put);
        }
        long localAt = local + pieces.localOffset(first);
        long remoteAt = remote + pieces.remoteOffset(first);
        if (put) {
            strided(
                    buffer,
                    localAt,
                    pieces.localOffset(1),
                    memory,
                    remoteAt,
                    pieces.remoteOffset(1),
                    count,
                    pieces.length(0));
        } else {
            strided(
                    memory,
                    remoteAt,
                    pieces.remoteOffset(1),
                    buffer,
                    localAt,
                    pieces.localOffset(1),
                    count,
                    pieces.length(0));
        }
        return count;
    }

    private static int listed(
            @Nullable Object buffer,
            long local,
            @Nullable Object memory,
            long remote,
            Pieces pieces,
            long first,
            int count,
            boolean put) {
        for (int i = 0; i < count; i++) {
            long length = pieces.length(first + i);
            long localAt = local + pieces.localOffset(first + i);
            long remoteAt = remote + pieces.remoteOffset(first + i);
            if (length > SHORT_BYTES) {
                return i;
            } else if (put) {
                Raw.copy(buffer, localAt, memory, remoteAt, length);
            } else {
                Raw.copy(memory, remoteAt, buffer, localAt, length);
            }
        }
        return count;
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

    /** For a buffer that another thread could free. It takes only strided pieces of up to two words. */
    private static int checked(
            MemorySegment buffer,
            @Nullable Object memory,
            long remote,
            Pieces pieces,
            long first,
            int count,
            boolean put) {
        long length = pieces.length(first);
        if (count == 1
                || !pieces.isStrided()
                || length < Long.BYTES
                || length > 2 * Long.BYTES
                || !Buffers.isNative(buffer)) {
            return 0;
        }
        MemorySegment words = Buffers.asNative(buffer);
        long last = length - Long.BYTES;
        long localStride = pieces.localOffset(1);
        long remoteStride = pieces.remoteOffset(1);
        long localAt = pieces.localOffset(first);
        long remoteAt = remote + pieces.remoteOffset(first);
        for (int i = 0; i < count; i++, localAt += localStride, remoteAt += remoteStride) {
            if (put) {
                long word = words.get(JAVA_LONG_UNALIGNED, localAt);
                if (last > 0) {
                    UnsafeApi.putLong(memory, remoteAt + last, words.get(JAVA_LONG_UNALIGNED, localAt + last));
                }
                UnsafeApi.putLong(memory, remoteAt, word);
            } else {
                long word = UnsafeApi.getLong(memory, remoteAt);
                if (last > 0) {
                    words.set(JAVA_LONG_UNALIGNED, localAt + last, UnsafeApi.getLong(memory, remoteAt + last));
                }
                words.set(JAVA_LONG_UNALIGNED, localAt, word);
            }
        }
        return count;
    }
}
