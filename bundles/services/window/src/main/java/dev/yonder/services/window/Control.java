package dev.yonder.services.window;

import dev.yonder.core.Mapping;
import dev.yonder.core.Mesh;

/**
 * The memory beside one rank's part of a window by which the ranks synchronise: its {@link LockTable}, its
 * {@link NotificationRing}, and then for each rank a cache line with the {@link Counter}s of that rank's posts and completions. Thread-safe.
 */
final class Control {
    final LockTable lock;
    final NotificationRing notifications;
    private final Mapping memory;
    private final long countersAt;

    Control(Mapping memory, long at, int ranks, Mesh mesh) {
        this.memory = memory;
        lock = new LockTable(memory, at, LockTable.byteSize(ranks), mesh.serial(), mesh::hasEnded);
        notifications = new NotificationRing(memory, at + LockTable.byteSize(ranks));
        countersAt = at + LockTable.byteSize(ranks) + NotificationRing.BYTES;
    }

    /** Returns its size, in whole pages. */
    static long byteSize(int ranks) {
        return Math.ceilDiv(LockTable.byteSize(ranks) + NotificationRing.BYTES + 2 * Counter.BYTES * ranks, 4096)
                * 4096;
    }

    /** Returns the counter of a member's posts, or else of its completions. */
    Counter counter(int member, boolean isPost) {
        return new Counter(memory, countersAt + (2L * member + (isPost ? 0 : 1)) * Counter.BYTES);
    }
}
