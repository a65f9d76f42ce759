package dev.yonder.benchmarks.handles;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Workload;
import java.lang.foreign.MemorySegment;
import java.util.function.IntFunction;

/** Reads a cache's first blocks in turn, one for each of the workload's slots. Each long of a block is its offset in the store. */
final class BlockLoop extends Loop {
    private final IntFunction<MemorySegment> cache;
    private final Workload workload;

    BlockLoop(IntFunction<MemorySegment> cache, Workload workload) {
        this.cache = cache;
        this.workload = workload;
    }

    static byte[] contentOf(int key, int bytes) {
        byte[] block = new byte[bytes];
        MemorySegment view = MemorySegment.ofArray(block);
        for (long at = 0; at < bytes; at += Long.BYTES) {
            view.set(JAVA_LONG_UNALIGNED, at, (long) key * bytes + at);
        }
        return block;
    }

    @Override
    public Pattern pattern() {
        return this::run;
    }

    private void run(long first, long end) {
        for (long step = first; step < end; step++) {
            int key = (int) step & (workload.slots() - 1);
            Workload.require(cache.apply(key).get(JAVA_LONG_UNALIGNED, 0), (long) key * workload.bytes());
        }
    }

    /** Reads every block, and checks all of it. */
    @Override
    public void check() {
        for (int key = 0; key < workload.slots(); key++) {
            if (cache.apply(key).mismatch(MemorySegment.ofArray(contentOf(key, workload.bytes()))) >= 0) {
                throw new IllegalStateException("the benchmark found wrong bytes in block " + key);
            }
        }
    }
}
