package dev.yonder.services.window;

import dev.yonder.window.Notification;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.jspecify.annotations.Nullable;

/**
 * The notifications that this rank has received and the program has not taken. Older ones are in a queue for each
 * origin, and newer ones are still in the {@link NotificationRing}. Thread-safe; no method blocks.
 */
final class NotificationQueues {
    static final int ANY = -1;
    static final int LIMIT = 65_536;

    private final NotificationRing ring;
    private final AtomicIntegerArray lengths;
    // Writers hold the monitor.
    private final Map<Integer, ArrayDeque<Arrival>> byOrigin = new HashMap<>();
    private volatile int count;
    private long arrivals;

    private record Arrival(long order, Notification notification) {}

    NotificationQueues(NotificationRing ring, int origins) {
        this.ring = ring;
        lengths = new AtomicIntegerArray(origins);
    }

    /** Queues a notification that came by message, after those in the ring. Returns false at the limit. */
    synchronized boolean add(Notification notification) {
        for (Notification earlier; (earlier = ring.peek()) != null; ring.remove()) {
            enqueue(earlier);
        }
        if (count >= LIMIT) {
            return false;
        }
        enqueue(notification);
        return true;
    }

    /** Says whether {@link #take} may find one. A wait's condition may call it. */
    boolean mayHave(int origin) {
        // The ring is read first, because a notification is queued before it is removed from the ring.
        return !ring.isEmpty() || hasQueued(origin);
    }

    private boolean hasQueued(int origin) {
        return count > 0 && (origin == ANY || lengths.get(origin) > 0);
    }

    /** Takes the oldest notification of one origin, or of {@link #ANY}. Returns null if there is none. */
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

    /** Closes the ring near the limit, because only a notification that comes by message can be refused. */
    private void changeCount(int origin, int change) {
        int before = count;
        int after = before + change;
        lengths.addAndGet(origin, change);
        count = after;
        if (Math.max(before, after) == LIMIT - 2 * NotificationRing.SLOTS) {
            ring.setClosed(change > 0);
        }
    }
}
