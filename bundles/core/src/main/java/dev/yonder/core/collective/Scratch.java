package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.memory.Elements;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Working memory of a collective, which grows to the longest part that it has held. */
final class Scratch {
    long[] words = new long[8];
    MemorySegment segment = MemorySegment.ofArray(words);

    /** Makes room, and may drop what it held. */
    void reserve(long bytes) {
        if (bytes > (long) words.length * Long.BYTES) {
            words = new long[(int) (2 * Long.highestOneBit(bytes - 1) / Long.BYTES)];
            segment = MemorySegment.ofArray(words);
        }
    }

    void load(MemorySegment source, long from, long to, long length) {
        MemorySegment.copy(source, from, segment, to, length);
    }

    void store(long from, MemorySegment destination, long to, long length) {
        MemorySegment.copy(segment, from, destination, to, length);
    }

    /** Combines the elements of the higher ranks into these. */
    void combine(Scratch higher, DataType type, ReduceOp op, int length) {
        long[] left = words;
        long[] right = higher.words;
        int count = length / Long.BYTES;
        if (op == ReduceOp.SUM && type == DataType.FLOAT64) {
            for (int i = 0; i < count; i++) {
                left[i] = Double.doubleToRawLongBits(
                        Double.longBitsToDouble(left[i]) + Double.longBitsToDouble(right[i]));
            }
        } else if (op == ReduceOp.SUM && type == DataType.INT64) {
            for (int i = 0; i < count; i++) {
                left[i] += right[i];
            }
        } else {
            Elements.reduce(type, op, higher.segment, 0, segment, 0, length);
        }
    }

    /** Fills it with the element that an operation other than {@code REPLACE} leaves any other unchanged by. */
    void fillWithIdentity(DataType type, ReduceOp op, int length) {
        int bits = type.byteSize() * Byte.SIZE;
        long word = identity(type, op) & -1L >>> (Long.SIZE - bits);
        for (; bits < Long.SIZE; bits *= 2) {
            word |= word << bits;
        }
        Arrays.fill(words, 0, Math.ceilDiv(length, Long.BYTES), word);
    }

    private static long identity(DataType type, ReduceOp op) {
        if (type.isFloatingPoint()) {
            return Elements.toBits(
                    type,
                    switch (op) {
                        case MAX -> Double.NEGATIVE_INFINITY;
                        case MIN -> Double.POSITIVE_INFINITY;
                        case PRODUCT -> 1;
                        default -> 0;
                    });
        }
        boolean signed = Elements.narrow(type, -1) == -1 && type != DataType.UINT64;
        long least = signed ? 1L << (type.byteSize() * Byte.SIZE - 1) : 0;
        return switch (op) {
            case MAX -> least;
            case MIN -> ~least;
            case PRODUCT, LOGICAL_AND -> 1;
            case BITWISE_AND -> -1;
            default -> 0;
        };
    }
}
