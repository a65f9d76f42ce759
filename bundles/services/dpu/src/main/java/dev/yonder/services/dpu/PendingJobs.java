package dev.yonder.services.dpu;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Counts a set's queued jobs that have not ended, so that a close can wait for them. Under the set's lock. */
final class PendingJobs {
    private final Object lock;
    private long calls;
    private int jobs;
    /** The {@link DpuRequest#place} of the last call before the close; 0 until then. */
    private long lastAccepted;

    private boolean closing;
    private long movedNs;

    PendingJobs(Object lock) {
        this.lock = lock;
    }

    int jobs() {
        return jobs;
    }

    boolean isClosing() {
        return closing;
    }

    /** Counts the jobs of a new call, and returns its {@link DpuRequest#place}. */
    long add(int count) {
        jobs += count;
        return ++calls;
    }

    void ended(DpuRequest call) {
        if (call.place != DpuRequest.AT_ONCE) {
            jobs--;
        }
        noteProgress(call);
    }

    /** Only calls from before the close count, and those that their callbacks make: a chain of callbacks may never end. */
    void noteProgress(DpuRequest call) {
        if (call.origin <= lastAccepted) {
            movedNs = System.nanoTime();
        }
    }

    void beginClose() {
        if (!closing) {
            closing = true;
            lastAccepted = calls;
            lock.notifyAll();
        }
    }

    /** Waits through interrupts for a change that the lock is notified of. False once nothing has moved for so long. */
    boolean await(BooleanSupplier done, Duration patience) {
        movedNs = System.nanoTime();
        boolean interrupted = false;
        for (long leftNs;
                !done.getAsBoolean()
                        && (leftNs = TimeUnit.NANOSECONDS.convert(patience) - (System.nanoTime() - movedNs)) > 0; ) {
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
