package dev.yonder.benchmarks.handles;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Pieces;
import dev.yonder.benchmarks.rma.Workload;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Where the blocks of a scattered put lie, and what they hold. Each side has twice as many places as blocks. A block's first
 * long is the step, and each other long is its offset in the source. {@code scatter.c} has the same rules.
 *
 * @param blocks a power of two, so that the odd strides visit no place twice
 * @param bytes the size of each, in whole longs
 */
record Scatter(int blocks, int bytes) {
    private static final int SOURCE_STRIDE = 101;
    private static final int TARGET_STRIDE = 197;

    Scatter(Workload workload) {
        this(workload.slots(), workload.bytes());
    }

    /** Returns the size of the source, and of the target. */
    long span() {
        return 2L * blocks * bytes;
    }

    private long placeOf(int block, int stride) {
        return (long) block * stride % (2L * blocks) * bytes;
    }

    Pieces pieces() {
        long[] lengths = new long[blocks];
        Arrays.fill(lengths, bytes);
        return Pieces.listed(places(SOURCE_STRIDE), places(TARGET_STRIDE), lengths);
    }

    private long[] places(int stride) {
        return IntStream.range(0, blocks)
                .mapToLong(block -> placeOf(block, stride))
                .toArray();
    }

    /** Throws unless each block is as the last of so many steps left it, and each other place is still zero. */
    void checkTarget(MemorySegment target, long steps) {
        for (int block = 0; block < 2 * blocks; block++) {
            long from = placeOf(block, SOURCE_STRIDE);
            long to = placeOf(block, TARGET_STRIDE);
            for (long at = 0; at < bytes; at += Long.BYTES) {
                Workload.require(target.get(JAVA_LONG, to + at), block >= blocks ? 0 : at == 0 ? steps - 1 : from + at);
            }
        }
    }
}
