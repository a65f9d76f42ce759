package dev.yonder.services.dpu;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Counts a set's queued jobs that have not ended, so that a close can wait for them. Caller holds the set's lock. */
final class PendingJobs {
    // Only this class writes these two.
    int jobs;
    boolean closing;

    private final Object lock;
    private long calls;

    /** The {@link DpuRequest#sequence} of the last call before the close; 0 until then. */
    private long lastAccepted;

    private long lastProgressNs;

    PendingJobs(Object lock) {
        this.lock = lock;
    }

    /** Counts the jobs of a new call, and returns its {@link DpuRequest#sequence}. */
    long add(int count) {
        jobs += count;
        return ++calls;
    }

    void ended(DpuRequest call) {
        if (call.sequence != DpuRequest.INLINE) {
            jobs--;
        }
        recordProgress(call);
    }

    /** Restarts the close's timeout for a call from before the close, or one that its callback made. Later calls may never cease. */
    void recordProgress(DpuRequest call) {
        if (call.origin <= lastAccepted) {
            lastProgressNs = System.nanoTime();
        }
    }

    void beginClose() {
        if (!closing) {
            closing = true;
            lastAccepted = calls;
            lock.notifyAll();
        }
    }

    /** Waits on the lock for the condition, and ignores interrupts. Returns false after the limit has passed with no progress. */
    boolean await(BooleanSupplier done, Duration limit) {
        lastProgressNs = System.nanoTime();
        boolean interrupted = false;
        long limitNs = TimeUnit.NANOSECONDS.convert(limit);
        for (long leftNs; !done.getAsBoolean() && (leftNs = limitNs - (System.nanoTime() - lastProgressNs)) > 0; ) {
            try {
                TimeUnit.NANOSECONDS.timedWait(lock, leftNs);
            } catch (InterruptedException _) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return done.getAsBoolean();
    }
}
