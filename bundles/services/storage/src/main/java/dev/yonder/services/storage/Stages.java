package dev.yonder.services.storage;

import dev.yonder.linux.SparseMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Native memory that stands in for buffers whose address the kernel may not have. It is mapped, not allocated, so it does not
 * count against the JVM's limit on direct memory. Thread-safe.
 */
final class Stages {
    static final int BYTES = 128 << 10;
    /** As many as a route has under way. More are left to the garbage collector. */
    private static final int KEPT = 1024;

    private final Deque<MemorySegment> free = new ArrayDeque<>();

    /** Returns one that starts on a page. */
    synchronized MemorySegment take() throws IOException {
        return free.isEmpty() ? SparseMemory.map(BYTES, Arena.ofAuto()) : free.pop();
    }

    synchronized void give(MemorySegment stage) {
        if (free.size() < KEPT) {
            free.push(stage);
        }
    }
}
