package dev.yonder.backend.soft.processor;

/** The timing of a DPU's one DMA engine, which serves tasklets in the order of their requests. It moves no data. */
final class DmaQueue {
    private static final int READ_SETUP_CYCLES = 77;
    private static final int WRITE_SETUP_CYCLES = 61;
    private static final int BYTES_PER_CYCLE = 2;
    /** A power of two. A tasklet has one request at most. */
    private static final int CAPACITY = 32;

    private final int[] tasklets = new int[CAPACITY];
    private final long[] ends = new long[CAPACITY];
    private int head;
    private int tail;
    private int waiting;
    private long freeAt;

    void add(int tasklet, long cycle, boolean readsMram, int bytes) {
        freeAt = Math.max(freeAt, cycle)
                + (readsMram ? READ_SETUP_CYCLES : WRITE_SETUP_CYCLES)
                + bytes / BYTES_PER_CYCLE;
        tasklets[tail] = tasklet;
        ends[tail] = freeAt;
        tail = (tail + 1) & (CAPACITY - 1);
        waiting |= 1 << tasklet;
    }

    /** Returns a bit for each tasklet that waits. */
    int waiting() {
        return waiting;
    }

    /** Ends the transfers that are over at the cycle, and returns a bit for each of their tasklets. */
    int endUntil(long cycle) {
        int before = waiting;
        while (nextEnd() <= cycle) {
            waiting &= ~(1 << tasklets[head]);
            head = (head + 1) & (CAPACITY - 1);
        }
        return before & ~waiting;
    }

    long nextEnd() {
        return waiting == 0 ? Long.MAX_VALUE : ends[head];
    }
}
