package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Target;
import dev.yonder.window.Notification;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The notifications that have come to this rank and not been taken. Thread-safe. */
final class Notifications {
    private static final int LIMIT = 65_536;
    private static final long RECHECK_NS = 200_000_000;

    private final Site site;
    private final Map<Integer, Queue<Arrival>> byOrigin = new ConcurrentHashMap<>();
    /** The threads that wait, by origin. */
    private final Map<Integer, WaitLine> waiters = new ConcurrentHashMap<>();

    private final WaitLine waitersForAny = new WaitLine();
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

    /** Takes one origin's oldest notification; null after the timeout. */
    @Nullable
    Notification await(int origin, long timeoutNs) {
        site.context.checkRank("origin", origin);
        Queue<Arrival> queue = queueOf(origin);
        WaitLine line = waiters.computeIfAbsent(origin, _ -> new WaitLine());
        long startNs = timeoutNs == Engine.FOREVER ? 0 : System.nanoTime();
        try {
            while (true) {
                site.checkUsable();
                Notification taken = take(queue);
                if (taken != null) {
                    return taken;
                }
                line.join();
                if (timeoutNs == Engine.FOREVER) {
                    line.awaitFirst(() -> false, Engine.FOREVER);
                    site.context
                            .waits()
                            .await(origin, () -> !queue.isEmpty() || site.isClosed(), "awaitNotification", true);
                } else if (!awaitArrival(origin, queue, line, timeoutNs - (System.nanoTime() - startNs))) {
                    return null;
                }
            }
        } finally {
            line.leave();
        }
    }

    /** Returns false once no time is left, and true when it is worth looking again. */
    private boolean awaitArrival(int origin, Queue<Arrival> queue, WaitLine line, long leftNs) {
        // Read first: what the origin sent before it failed or gave up has arrived by then.
        Fault obstacle = site.context.waits().obstacle(origin, "awaitNotification");
        if (obstacle != null && queue.isEmpty()) {
            throw site.context.report(obstacle);
        }
        Target route = site.members[origin].target();
        BooleanSupplier over = () -> !queue.isEmpty() || !site.isUsable() || route.refusal() != null;
        if (!line.isFirst() && leftNs > 0) {
            line.awaitFirst(over, Math.min(leftNs, RECHECK_NS * line.size()));
            return true;
        }
        return site.engine.await(over, Math.min(leftNs, RECHECK_NS), true) || leftNs > 0;
    }

    Optional<Notification> awaitAny(long timeoutNs) {
        long startNs = System.nanoTime();
        Thread waiter = Thread.currentThread();
        BooleanSupplier over = () ->
                count.get() > 0 || !site.isUsable() || site.context.waits().obstacleToAny(waiter) != null;
        try {
            while (true) {
                site.checkUsable();
                // Read first: what a member sent before it gave up has arrived by then.
                Fault obstacle = site.context.waits().obstacleToAny(waiter);
                Notification taken = takeOldest();
                if (taken != null) {
                    return Optional.of(taken);
                }
                if (obstacle != null) {
                    throw site.parts.roster().report(obstacle);
                }
                waitersForAny.join();
                long leftNs = Math.max(timeoutNs, 0) - (System.nanoTime() - startNs);
                if (!waitersForAny.isFirst() && leftNs > 0) {
                    // An obstacle may be this thread's alone, and the first one does not look for that.
                    waitersForAny.awaitFirst(over, Math.min(leftNs, RECHECK_NS * waitersForAny.size()));
                } else if (!site.engine.await(over, leftNs, true)) {
                    return Optional.empty();
                }
            }
        } finally {
            waitersForAny.leave();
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
