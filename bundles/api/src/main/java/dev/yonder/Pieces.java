package dev.yonder;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where the pieces of one transfer lie: in the local buffer, and from the transfer's offset at the target. Immutable, so
 * make it once and use it often. Pieces move in their order.
 */
public final class Pieces {
    private final long count;
    private final long length;
    private final long localStride;
    private final long remoteStride;
    /** Local offset, remote offset and length of each listed piece; null when strided. */
    private final long @Nullable [][] lists;

    private final long localExtent;
    private final long remoteExtent;
    private final long byteSize;

    private Pieces(long count, long length, long localStride, long remoteStride, long @Nullable [][] lists) {
        this.count = count;
        this.length = length;
        this.localStride = localStride;
        this.remoteStride = remoteStride;
        this.lists = lists;
        try {
            long local = 0;
            long remote = 0;
            long total = 0;
            if (lists != null) {
                for (int i = 0; i < count; i++) {
                    requireNotNegative(
                            "piece " + i + "'s local offset, remote offset and length",
                            lists[0][i],
                            lists[1][i],
                            lists[2][i]);
                    local = Math.max(local, Math.addExact(lists[0][i], lists[2][i]));
                    remote = Math.max(remote, Math.addExact(lists[1][i], lists[2][i]));
                    total = Math.addExact(total, lists[2][i]);
                }
            } else if (count > 0) {
                local = Math.addExact(Math.multiplyExact(count - 1, localStride), length);
                remote = Math.addExact(Math.multiplyExact(count - 1, remoteStride), length);
                total = Math.multiplyExact(count, length);
            }
            localExtent = local;
            remoteExtent = remote;
            byteSize = total;
        } catch (ArithmeticException _) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, count + " pieces reach past the largest offset, " + Long.MAX_VALUE);
        }
    }

    /**
     * {@return {@code count} pieces of one length, whose starts are a stride apart on each side}
     *
     * @param count 0 or more
     * @param length the bytes of each piece
     * @param localStride the bytes from one piece's start to the next in the local buffer
     * @param remoteStride the same at the target
     * @throws YonderException {@code INVALID_ARGUMENT} for a negative value, or pieces that reach past
     *     {@code Long.MAX_VALUE}
     */
    public static Pieces strided(long count, long length, long localStride, long remoteStride) {
        requireNotNegative("count, length and strides", count, length, localStride, remoteStride);
        return new Pieces(count, length, localStride, remoteStride, null);
    }

    /**
     * {@return pieces that are listed one by one} The arrays have one length, and are copied.
     *
     * @param localOffsets where each piece starts in the local buffer
     * @param remoteOffsets where each starts at the target, from the transfer's offset
     * @param lengths the bytes of each
     * @throws YonderException {@code INVALID_ARGUMENT} for arrays of different lengths, a negative value, or pieces
     *     that reach past {@code Long.MAX_VALUE}
     */
    public static Pieces listed(long[] localOffsets, long[] remoteOffsets, long[] lengths) {
        if (localOffsets.length != lengths.length || remoteOffsets.length != lengths.length) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "%d local offsets, %d remote offsets and %d lengths do not pair up"
                            .formatted(localOffsets.length, remoteOffsets.length, lengths.length));
        }
        return new Pieces(
                lengths.length, 0, 0, 0, new long[][] {localOffsets.clone(), remoteOffsets.clone(), lengths.clone()});
    }

    private static void requireNotNegative(String what, long... values) {
        for (long value : values) {
            if (value < 0) {
                throw new YonderException(
                        ErrorCode.INVALID_ARGUMENT, what + " must not be negative: " + Arrays.toString(values));
            }
        }
    }

    /** {@return whether {@link #strided} made them, so that the first two describe all} */
    public boolean isStrided() {
        return lists == null;
    }

    /** {@return the number of pieces} */
    public long count() {
        return count;
    }

    /**
     * {@return where a piece starts in the local buffer}
     *
     * @param piece from 0 to below {@link #count()}
     */
    public long localOffset(long piece) {
        return lists == null ? checked(piece) * localStride : lists[0][(int) checked(piece)];
    }

    /**
     * {@return where a piece starts at the target, from the transfer's offset}
     *
     * @param piece from 0 to below {@link #count()}
     */
    public long remoteOffset(long piece) {
        return lists == null ? checked(piece) * remoteStride : lists[1][(int) checked(piece)];
    }

    /**
     * {@return a piece's length}
     *
     * @param piece from 0 to below {@link #count()}
     */
    public long length(long piece) {
        long index = checked(piece);
        return lists == null ? length : lists[2][(int) index];
    }

    /** {@return how long the local buffer must be} */
    public long localExtent() {
        return localExtent;
    }

    /** {@return how far the pieces reach at the target, from the transfer's offset} */
    public long remoteExtent() {
        return remoteExtent;
    }

    /** {@return the sum of the lengths} */
    public long byteSize() {
        return byteSize;
    }

    private long checked(long piece) {
        return Objects.checkIndex(piece, count);
    }
}
