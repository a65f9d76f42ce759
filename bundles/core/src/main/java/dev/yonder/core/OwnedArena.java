package dev.yonder.core;

import java.lang.foreign.Arena;

/**
 * A shared arena whose memory may go to the kernel or a device by address. That happens only while the progress lock is held
 * or the arena is pinned, and closing waits for both.
 */
public interface OwnedArena extends Arena {
    /** A user of the memory that may be queued behind the program's own code. */
    interface QueuedJob {
        /** Says whether it cannot end while the calling thread waits. */
        boolean waitsForCaller();
    }

    /** Keeps the memory until {@link #unpin()}, and returns true, unless closing has begun. */
    boolean tryPin();

    void unpin();

    /** Caller holds the progress lock. Keeps the memory until {@link #unpin(QueuedJob)}. */
    void pin(QueuedJob job);

    void unpin(QueuedJob job);

    /**
     * Waits for the operations that use the memory, and frees it. If a queued job is itself waiting for the caller, the memory
     * is freed later, when that job has ended. A second call does nothing.
     */
    @Override
    void close();
}
