package dev.yonder.services.window;

import dev.yonder.core.Mapping;
import dev.yonder.core.Mesh;

/**
 * The memory through which ranks synchronise with one rank: its {@link LockTable}, its {@link NotificationRing}, and
 * one cache line for each peer, with the {@link SignalCounter}s of its posts and completions. Thread-safe.
 */
final class ControlBlock {
    final LockTable lock;
    final NotificationRing notifications;
    private final Mapping memory;
    private final long countersAt;

    ControlBlock(Mapping memory, long at, int ranks, Mesh mesh) {
        this.memory = memory;
        lock = new LockTable(
                memory, at, LockTable.byteSize(ranks), mesh.members().self(), mesh.members()::hasEnded);
        notifications = new NotificationRing(memory, at + LockTable.byteSize(ranks));
        countersAt = at + LockTable.byteSize(ranks) + NotificationRing.BYTES;
    }

    /** Returns the size in bytes, rounded up to whole pages. */
    static long byteSize(int ranks) {
        return Math.ceilDiv(LockTable.byteSize(ranks) + NotificationRing.BYTES + 2 * SignalCounter.BYTES * ranks, 4096)
                * 4096;
    }

    /** Returns the counter of a peer's posts, or else of its completions. */
    SignalCounter counter(int peer, boolean isPost) {
        return new SignalCounter(memory, countersAt + (2L * peer + (isPost ? 0 : 1)) * SignalCounter.BYTES);
    }
}
