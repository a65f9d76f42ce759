package dev.yonder.services.storage;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/** Native memory that stands in for buffers whose address the kernel may not have. Thread-safe. */
final class Stages {
    static final int BYTES = 128 << 10;
    /** As many as a route has under way. More are left to the garbage collector. */
    private static final int KEPT = 1024;

    private final Deque<MemorySegment> free = new ArrayDeque<>();

    synchronized MemorySegment take() {
        return free.isEmpty() ? Arena.ofAuto().allocate(BYTES, RankFile.BLOCK) : free.pop();
    }

    synchronized void give(MemorySegment stage) {
        if (free.size() < KEPT) {
            free.push(stage);
        }
    }
}
