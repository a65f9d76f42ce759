package dev.yonder.benchmarks.storage;

import java.util.List;

/** One timed way to read the file, with the engines of fio to compare, and the least ratio to aim at. */
record ReadCase(String name, int blockBytes, boolean random, boolean direct, List<String> engines, double target) {
    static final int DEPTH = 64;
    /** Each block of this size starts with its own offset. */
    static final int STAMP_EVERY = 4096;

    static final List<ReadCase> ALL = List.of(
            new ReadCase("direct-4k-random", 4096, true, true, List.of("io_uring"), 0.95),
            new ReadCase("direct-1m", 1 << 20, false, true, List.of("io_uring"), 0.95),
            new ReadCase("cached-4k-random", 4096, true, false, List.of("io_uring", "psync"), 1.0));

    /** Returns the most reads that are replaced at once. A disk idles if it must wait for many; the cache has only calls to save. */
    int refill() {
        return direct ? 4 : DEPTH;
    }
}
