package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Buffers;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.Elements;
import dev.yonder.core.memory.RawMemory;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Working memory of a collective, which grows to the longest part that it has held. */
final class Scratch {
    long[] words = new long[8];
    private MemorySegment segment = MemorySegment.ofArray(words);

    /** Makes room, and may drop what it held. */
    void reserve(long bytes) {
        if (bytes > (long) words.length * Long.BYTES) {
            words = new long[(int) (2 * Long.highestOneBit(bytes - 1) / Long.BYTES)];
            segment = MemorySegment.ofArray(words);
        }
    }

    /** Makes room, and returns all of it. */
    MemorySegment segmentOf(long bytes) {
        reserve(bytes);
        return segment;
    }

    void load(MemorySegment source, long from, long to, long length) {
        Copies.copy(source, from, segment, to, length);
    }

    void store(long from, MemorySegment destination, long to, long length) {
        Copies.copy(segment, from, destination, to, length);
    }

    /** Combines the elements of the higher ranks into these. */
    void combine(Scratch higher, DataType type, ReduceOp op, int length) {
        RawMemory.reduce(type, op, higher.words, words, length);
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
            return Buffers.toBits(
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
