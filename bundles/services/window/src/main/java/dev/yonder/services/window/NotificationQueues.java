package dev.yonder.services.window;

import dev.yonder.window.Notification;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.jspecify.annotations.Nullable;

/**
 * The notifications that have come to this rank and not been taken: a queue for each origin, and after those the ring.
 * Thread-safe; nothing waits under its monitor.
 */
final class NotificationQueues {
    static final int ANY = -1;

    private final NotificationRing ring;
    private final int limit;
    private final AtomicIntegerArray lengths;
    // Written under the monitor.
    private final Map<Integer, ArrayDeque<Arrival>> byOrigin = new HashMap<>();
    private volatile int count;
    private long arrivals;

    private record Arrival(long order, Notification notification) {}

    NotificationQueues(NotificationRing ring, int origins, int limit) {
        this.ring = ring;
        this.limit = limit;
        lengths = new AtomicIntegerArray(origins);
    }

    /** Queues one that came by message, behind those in the ring. Returns false at the limit. */
    synchronized boolean add(Notification notification) {
        for (Notification earlier; (earlier = ring.peek()) != null; ring.remove()) {
            enqueue(earlier);
        }
        if (count >= limit) {
            return false;
        }
        enqueue(notification);
        return true;
    }

    /** Says whether {@link #take} is worth calling. Fit for a wait's condition. */
    boolean mayHave(int origin) {
        // The ring first, since a notification is queued before it leaves there.
        return !ring.isEmpty() || hasQueued(origin);
    }

    private boolean hasQueued(int origin) {
        return count > 0 && (origin == ANY || lengths.get(origin) > 0);
    }

    /** Takes the oldest of one origin, or of {@link #ANY}; null if there is none. */
    synchronized @Nullable Notification take(int origin) {
        if (hasQueued(origin)) {
            return dequeue(origin);
        }
        for (Notification next; (next = ring.peek()) != null; ring.remove()) {
            if (origin == ANY || next.origin() == origin) {
                ring.remove();
                return next;
            }
            enqueue(next);
        }
        return null;
    }

    synchronized void addSleepers(int change) {
        ring.addSleepers(change);
    }

    private void enqueue(Notification notification) {
        byOrigin.computeIfAbsent(notification.origin(), _ -> new ArrayDeque<>())
                .add(new Arrival(arrivals++, notification));
        changeCount(notification.origin(), 1);
    }

    private Notification dequeue(int origin) {
        ArrayDeque<Arrival> queue = origin == ANY ? oldestQueue() : byOrigin.get(origin);
        Notification taken = Objects.requireNonNull(queue).removeFirst().notification;
        changeCount(taken.origin(), -1);
        return taken;
    }

    private @Nullable ArrayDeque<Arrival> oldestQueue() {
        ArrayDeque<Arrival> oldest = null;
        for (ArrayDeque<Arrival> queue : byOrigin.values()) {
            if (!queue.isEmpty() && (oldest == null || queue.getFirst().order < oldest.getFirst().order)) {
                oldest = queue;
            }
        }
        return oldest;
    }

    /** Shuts the ring while what it can hold might pass the limit, since only a message can be refused. */
    private void changeCount(int origin, int change) {
        int before = count;
        int after = before + change;
        lengths.addAndGet(origin, change);
        count = after;
        if (Math.max(before, after) == limit - 2 * NotificationRing.SLOTS) {
            ring.setShut(change > 0);
        }
    }
}
