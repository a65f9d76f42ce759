package dev.yonder.services.window;

import static dev.yonder.services.window.NotificationQueues.ANY;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.window.Notification;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Sends a window's notifications, and waits for them. Thread-safe. */
final class Notifications {
    private static final int LIMIT = 65_536;
    private static final long RECHECK_NS = 200_000_000;

    /** How many arrivals a wait watches for. One may be another origin's, or go to another thread. */
    private static final int WATCHED_ARRIVALS = 64;

    private final WindowState site;
    private final NotificationQueues queues;
    /** For {@link NotificationQueues#ANY}, and then for each origin. */
    private final Arrival[] arrivals;
    /** The threads that sleep, by the origin that they wait for. */
    private final Map<Integer, WaitLine> waiters = new ConcurrentHashMap<>();

    Notifications(WindowState site) {
        this.site = site;
        queues = new NotificationQueues(site.control.notifications, site.members.length, LIMIT);
        arrivals = new Arrival[site.members.length - ANY];
        Arrays.setAll(arrivals, index -> new Arrival(queues, index + ANY));
    }

    /** Caller holds the progress lock. Queues a notification that came by message. */
    void onMessage(Notification notification) {
        if (!queues.add(notification)) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "rank " + site.rank + " has " + LIMIT
                            + " untaken notifications, which is the limit; the data was put");
        }
    }

    /** Notifies a member behind this thread's earlier operations on it. A failure counts as a lost operation. */
    void send(Member member, long offset, long length, long tag) {
        Control control = member.direct();
        if (control == null || !control.notifications.tryAdd(site.rank, offset, length, tag)) {
            member.target().send(site.context.id(), 0, WindowPort.encodeNotify(offset, length, tag), null);
        } else if (control.notifications.hasSleepers()) {
            site.sendUnordered(member.rank, WindowPort.encodeWake());
            site.engine.progress();
        }
    }

    /** Takes the oldest notification of one origin, or of {@link NotificationQueues#ANY}; null after the timeout. */
    @Nullable
    Notification await(int origin, long timeoutNs) {
        site.checkUsable();
        long startNs = timeoutNs == Progress.FOREVER ? 0 : System.nanoTime();
        Arrival arrival = arrivals[origin - ANY];

        boolean byStore = origin == ANY || site.members[origin].mayStore();
        for (int i = 0; i < WATCHED_ARRIVALS; i++) {
            if (!arrival.holds() && !(WindowState.mayWatch(startNs, timeoutNs) && site.engine.poll(arrival, byStore))) {
                break;
            }
            Notification taken = take(origin);
            if (taken != null) {
                return taken;
            }
        }
        return sleep(origin, startNs, timeoutNs);
    }

    /** Throws if the window has been closed meanwhile, since its ring may then have been read as zeros. */
    private @Nullable Notification take(int origin) {
        Notification taken = queues.take(origin);
        site.checkOpen();
        return taken;
    }

    private record Arrival(NotificationQueues queues, int origin) implements Progress.Condition {
        @Override
        public boolean holds() {
            return queues.mayHave(origin);
        }
    }

    private @Nullable Notification sleep(int origin, long startNs, long timeoutNs) {
        WaitLine line = waiters.computeIfAbsent(origin, _ -> new WaitLine());
        queues.addSleepers(1);
        try {
            for (boolean timeLeft = true; ; ) {
                site.checkUsable();
                // Read first: what a member sent before it failed or gave up has arrived by then.
                Fault obstacle = obstacle(origin, timeoutNs);
                Notification taken = take(origin);
                if (taken == null && obstacle != null) {
                    throw site.context.report(obstacle);
                }
                if (taken != null || !timeLeft) {
                    return taken;
                }
                line.join();
                if (origin != ANY && timeoutNs == Progress.FOREVER) {
                    awaitOrigin(origin, line);
                } else {
                    long leftNs = timeoutNs == Progress.FOREVER ? timeoutNs : timeoutNs - (System.nanoTime() - startNs);
                    awaitAWhile(origin, line, leftNs);
                    timeLeft = leftNs > 0;
                }
            }
        } finally {
            line.leave();
            queues.addSleepers(-1);
        }
    }

    /** Returns what must end the calling thread's wait, or null. {@link #awaitOrigin} finds that for itself. */
    private @Nullable Fault obstacle(int origin, long timeoutNs) {
        Context.Waits waits = site.context.waits();
        if (origin == ANY) {
            return waits.obstacleToAny(Thread.currentThread());
        }
        return timeoutNs == Progress.FOREVER ? null : waits.obstacle(origin, "awaitNotification");
    }

    private void awaitOrigin(int origin, WaitLine line) {
        line.awaitFirst(() -> false, Progress.FOREVER);
        site.context.waits().await(origin, () -> queues.mayHave(origin) || site.isClosed(), "awaitNotification", true);
    }

    /** Returns when it is worth looking again. An obstacle may be one thread's alone, so each looks from time to time. */
    private void awaitAWhile(int origin, WaitLine line, long leftNs) {
        BooleanSupplier over = () -> queues.mayHave(origin) || !site.isUsable();
        if (line.isFirst() || leftNs <= 0) {
            site.engine.await(over, Math.min(leftNs, RECHECK_NS), true);
        } else {
            line.awaitFirst(over, Math.min(leftNs, RECHECK_NS * line.size()));
        }
    }
}
