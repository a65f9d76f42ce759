package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Watches a callback that has taken futures of jobs which wait for it. It may only have added stages to them. But it may also be
 * waiting for them where that cannot be seen, as through {@code allOf} or a latch. So once it has been parked outside Yonder
 * for {@code core.timeout}, running no job of its own, the futures fail and it is interrupted. Thread-safe.
 */
final class CallbackWatchdog {
    /** How often a thread is looked at within {@code core.timeout}. */
    static final int LOOKS = 10;

    private final RunningCallback callback;
    // Under this object's lock.
    private final List<CompletableFuture<?>> futures = new ArrayList<>();
    private boolean watched;
    private boolean ended;
    /** How many looks in a row have found the callback parked. */
    private int parked;

    CallbackWatchdog(RunningCallback callback) {
        this.callback = callback;
    }

    synchronized void add(CompletableFuture<?> future) {
        futures.add(future);
        if (!watched) {
            callback.work.allocation.threads.execute(this::watch);
            watched = true;
        }
    }

    /** The callback is running a job of its own, so it has not stayed parked. */
    synchronized void noteJob() {
        parked = 0;
    }

    /** The callback has returned, and its thread is not interrupted after this. */
    synchronized void end() {
        ended = true;
        futures.clear();
        notifyAll();
    }

    private synchronized void watch() {
        Duration limit = callback.work.allocation.timeout;
        while (!ended) {
            try {
                TimeUnit.NANOSECONDS.timedWait(this, limit.toNanos() / LOOKS);
            } catch (InterruptedException _) {
                // Only the callback's return ends the watch.
            }
            futures.removeIf(CompletableFuture::isDone);
            parked = !futures.isEmpty() && callback.waitsElsewhere() ? parked + 1 : 0;
            if (parked > LOOKS) {
                breakUp(limit);
            }
        }
    }

    private void breakUp(Duration limit) {
        callback.thread.interrupt();
        for (CompletableFuture<?> future : futures) {
            // Its stages are the program's, so they get a thread of their own.
            Thread.startVirtualThread(() -> future.completeExceptionally(new YonderException(
                    ErrorCode.WRONG_STATE,
                    "a callback took this future of a job that is queued behind it, and then waited for core.timeout ("
                            + limit + "); the job goes on when the callback returns")));
        }
        futures.clear();
    }
}
