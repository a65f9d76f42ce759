package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Watches a callback that has taken the futures of jobs that are queued behind it. Adding stages to them is harmless. But the
 * callback may also wait for them in a way that Yonder cannot see, such as {@code allOf} or a latch. So if it stays parked
 * outside Yonder for {@code core.timeout}, the futures fail and it is interrupted. Thread-safe.
 */
final class CallbackWatchdog {
    /** The number of times that a thread's state is sampled within {@code core.timeout}. */
    static final int SAMPLES = 10;

    private final RunningCallback callback;
    // Guarded by this.
    private final List<CompletableFuture<?>> futures = new ArrayList<>();
    private boolean watched;
    private boolean ended;
    /** The number of consecutive samples that found the callback parked. */
    private int parkedSamples;

    CallbackWatchdog(RunningCallback callback) {
        this.callback = callback;
    }

    synchronized void add(CompletableFuture<?> future) {
        futures.add(future);
        if (!watched) {
            callback.request.allocation.threads.execute(this::watch);
            watched = true;
        }
    }

    /** Restarts the timeout, because the callback is running a job inline. */
    synchronized void restartTimeout() {
        parkedSamples = 0;
    }

    /** Called when the callback has returned. Its thread is not interrupted after this. */
    synchronized void end() {
        ended = true;
        futures.clear();
        notifyAll();
    }

    private synchronized void watch() {
        Duration limit = callback.request.allocation.timeout;
        while (!ended) {
            try {
                TimeUnit.NANOSECONDS.timedWait(this, limit.toNanos() / SAMPLES);
            } catch (InterruptedException _) {
                // Only the callback's return ends the watch.
            }
            futures.removeIf(CompletableFuture::isDone);
            parkedSamples = !futures.isEmpty() && callback.isParkedOutsideYonder() ? parkedSamples + 1 : 0;
            if (parkedSamples > SAMPLES) {
                failAndInterrupt(limit);
            }
        }
    }

    private void failAndInterrupt(Duration limit) {
        callback.thread.interrupt();
        for (CompletableFuture<?> future : futures) {
            // The future's stages are the program's code, so they run on a thread of their own.
            Thread.startVirtualThread(() -> future.completeExceptionally(new YonderException(
                    ErrorCode.WRONG_STATE,
                    "a callback took this future of a job that is queued behind it, and then waited for core.timeout ("
                            + limit + "); the job goes on when the callback returns")));
        }
        futures.clear();
    }
}
