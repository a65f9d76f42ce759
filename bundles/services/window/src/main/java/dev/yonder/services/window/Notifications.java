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
    private static final long RECHECK_NS = 200_000_000;

    /** How many arrivals a wait polls for before it sleeps. An arrival may be meant for another wait. */
    private static final int POLLED_ARRIVALS = 64;

    private final WindowState window;
    private final NotificationQueues queues;
    /** The conditions to poll: the first is for {@link NotificationQueues#ANY}, and then one for each origin. */
    private final Arrival[] arrivals;
    /** The threads that sleep, by the origin that they wait for. */
    private final Map<Integer, WaitQueue> waiters = new ConcurrentHashMap<>();

    Notifications(WindowState window) {
        this.window = window;
        queues = new NotificationQueues(window.control.notifications, window.peers.length);
        arrivals = new Arrival[window.peers.length - ANY];
        Arrays.setAll(arrivals, index -> new Arrival(queues, index + ANY));
    }

    /** Caller holds the progress lock. Queues a notification that came by message. */
    void onMessage(Notification notification) {
        if (!queues.add(notification)) {
            String text = "rank " + window.rank + " has " + NotificationQueues.LIMIT + " untaken notifications";
            throw new YonderException(ErrorCode.LIMIT_EXCEEDED, text + ", which is the limit; the data was put");
        }
    }

    /** Notifies a peer after this thread's earlier operations on it. A failure counts as a lost operation. */
    void send(WindowPeer peer, long offset, long length, long tag) {
        ControlBlock control = peer.directControl();
        if (control == null || !control.notifications.tryAdd(window.rank, offset, length, tag)) {
            peer.target().send(window.context.id(), 0, WindowPort.encodeNotify(offset, length, tag), null);
        } else if (control.notifications.hasSleepers()) {
            window.sendUnordered(peer.rank, WindowPort.encodeWake());
            window.engine.progress();
        }
    }

    /** Takes the oldest notification of one origin, or of any. Returns null after the timeout. */
    @Nullable
    Notification await(int origin, long timeoutNs) {
        if (!window.isUsable()) {
            return takeOrThrow(origin);
        }
        long startNs = timeoutNs == Progress.FOREVER ? 0 : System.nanoTime();
        Arrival arrival = arrivals[origin - ANY];

        boolean byStore = origin == ANY || window.peers[origin].mayStore();
        for (int i = 0; i < POLLED_ARRIVALS; i++) {
            if (!arrival.holds()
                    && !(WindowState.mayPoll(startNs, timeoutNs) && window.engine.poll(arrival, byStore))) {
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
        window.checkOpen();
        return taken;
    }

    /** For a window that is closed or revoked. What arrived before a revocation can still be taken. */
    private @Nullable Notification takeOrThrow(int origin) {
        window.checkOpen();
        Notification taken = take(origin);
        if (taken == null) {
            window.checkUsable();
        }
        return taken;
    }

    private record Arrival(NotificationQueues queues, int origin) implements Progress.Condition {
        @Override
        public boolean holds() {
            return queues.mayHave(origin);
        }
    }

    private @Nullable Notification sleep(int origin, long startNs, long timeoutNs) {
        WaitQueue queue = waiters.computeIfAbsent(origin, _ -> new WaitQueue());
        queues.addSleepers(1);
        // The core shows an untimed wait for one origin itself.
        try (Context.Wait listed = origin == ANY
                ? window.context.waits().beginWait("awaitAnyNotification")
                : timeoutNs == Progress.FOREVER
                        ? null
                        : window.context.waits().beginWait("awaitNotification", origin)) {
            for (boolean timeLeft = true; ; ) {
                if (!window.isUsable()) {
                    return takeOrThrow(origin);
                }
                // This is read first, because everything that a peer sent before it failed has arrived by then.
                Fault obstacle = obstacle(origin, timeoutNs);
                Notification taken = take(origin);
                if (taken == null && obstacle != null) {
                    throw window.context.report(obstacle);
                }
                if (taken != null || !timeLeft) {
                    return taken;
                }
                queue.join();
                if (listed == null) {
                    queue.awaitFirst(() -> false, Progress.FOREVER);
                    BooleanSupplier done = () -> queues.mayHave(origin) || window.isClosed();
                    window.context.waits().await(origin, done, "awaitNotification", true);
                } else {
                    listed.prolong();
                    long leftNs = timeoutNs == Progress.FOREVER ? timeoutNs : timeoutNs - (System.nanoTime() - startNs);
                    awaitBriefly(origin, queue, leftNs);
                    timeLeft = leftNs > 0;
                }
            }
        } finally {
            queue.leave();
            queues.addSleepers(-1);
        }
    }

    /** Returns the fault that must end this wait, or null. An untimed wait for one origin is checked by the core. */
    private @Nullable Fault obstacle(int origin, long timeoutNs) {
        Context.Waits waits = window.context.waits();
        if (origin == ANY) {
            return waits.obstacleToAny(Thread.currentThread());
        }
        return timeoutNs == Progress.FOREVER ? null : waits.obstacle(origin, "awaitNotification");
    }

    /** Sleeps for a limited time. A fault may concern only one thread, so every waiter checks periodically. */
    private void awaitBriefly(int origin, WaitQueue queue, long leftNs) {
        BooleanSupplier done = () -> queues.mayHave(origin) || !window.isUsable();
        if (queue.isFirst() || leftNs <= 0) {
            window.engine.await(done, Math.min(leftNs, RECHECK_NS), true);
        } else {
            queue.awaitFirst(done, Math.min(leftNs, RECHECK_NS * queue.size()));
        }
    }
}
