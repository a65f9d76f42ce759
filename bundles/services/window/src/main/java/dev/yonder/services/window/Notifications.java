package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.window.Notification;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The notifications that have come to this rank and not been taken. Thread-safe. */
final class Notifications {
    private static final int LIMIT = 65_536;

    private final Site site;
    private final Map<Integer, Queue<Arrival>> byOrigin = new ConcurrentHashMap<>();
    private final AtomicInteger count = new AtomicInteger();
    /** Under the progress role. */
    private long arrivals;

    private record Arrival(long order, Notification notification) {}

    Notifications(Site site) {
        this.site = site;
        site.on(Site.Topic.NOTIFY, (origin, _, fields) -> {
            if (count.get() >= LIMIT) {
                throw new YonderException(
                        ErrorCode.LIMIT_EXCEEDED,
                        "rank " + site.context.rank() + " has " + LIMIT
                                + " untaken notifications, which is the limit; the data was put");
            }
            queueOf(origin)
                    .add(new Arrival(
                            arrivals++,
                            new Notification(origin, fields.getLong(), fields.getLong(), fields.getLong())));
            count.incrementAndGet();
        });
    }

    private Queue<Arrival> queueOf(int origin) {
        return byOrigin.computeIfAbsent(origin, _ -> new ConcurrentLinkedQueue<>());
    }

    Notification await(int origin) {
        site.context.checkRank("origin", origin);
        Queue<Arrival> queue = queueOf(origin);
        while (true) {
            site.checkOpen();
            Notification taken = take(queue);
            if (taken != null) {
                return taken;
            }
            site.context.awaitMember(origin, () -> !queue.isEmpty() || site.isClosed(), "awaitNotification", true);
        }
    }

    Optional<Notification> awaitAny(long timeoutNs) {
        long startNs = System.nanoTime();
        while (true) {
            site.checkOpen();
            Notification taken = takeOldest();
            if (taken != null) {
                return Optional.of(taken);
            }
            if (!site.parts
                    .engine()
                    .await(
                            () -> count.get() > 0 || site.isClosed(),
                            Math.max(timeoutNs, 0) - (System.nanoTime() - startNs),
                            true)) {
                return Optional.empty();
            }
        }
    }

    private @Nullable Notification takeOldest() {
        Queue<Arrival> oldest = null;
        long order = Long.MAX_VALUE;
        for (Queue<Arrival> queue : byOrigin.values()) {
            Arrival head = queue.peek();
            if (head != null && head.order < order) {
                oldest = queue;
                order = head.order;
            }
        }
        return oldest == null ? null : take(oldest);
    }

    private @Nullable Notification take(Queue<Arrival> queue) {
        Arrival arrival = queue.poll();
        if (arrival == null) {
            return null;
        }
        count.decrementAndGet();
        return arrival.notification;
    }
}
