package dev.yonder.services.storage;

import dev.yonder.linux.SparseMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Native staging buffers, for memory whose address cannot be given to the kernel. They are mapped, so they do not count
 * against the JVM's limit on direct memory. Thread-safe.
 */
final class StagingPool {
    static final int BYTES = 128 << 10;
    /** The pool keeps one for each job that a route can have in flight. The garbage collector frees the rest. */
    private static final int KEPT = 1024;

    private final Deque<MemorySegment> free = new ArrayDeque<>();

    /** Returns a page-aligned buffer. */
    synchronized MemorySegment take() throws IOException {
        return free.isEmpty() ? SparseMemory.map(BYTES, Arena.ofAuto()) : free.pop();
    }

    synchronized void give(MemorySegment staged) {
        if (free.size() < KEPT) {
            free.push(staged);
        }
    }
}
