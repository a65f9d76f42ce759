package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Threads that wait for the same event, in arrival order. Only the first makes progress and has its condition tested in
 * every progress cycle. The others park until they are first, and use no CPU. Thread-safe.
 */
final class WaitQueue {
    private final SequencedSet<Thread> threads = new LinkedHashSet<>();
    private volatile @Nullable Thread first;

    /** Appends the calling thread, unless it is already queued. It must later call {@link #leave()}. */
    synchronized void join() {
        threads.add(Thread.currentThread());
        first = threads.getFirst();
    }

    /** Removes the calling thread if it is queued, and wakes the next. */
    void leave() {
        if (isEmpty()) {
            return;
        }
        Thread next;
        synchronized (this) {
            if (!threads.remove(Thread.currentThread()) || !isFirst()) {
                return;
            }
            next = threads.isEmpty() ? null : threads.getFirst();
            first = next;
        }
        LockSupport.unpark(next);
    }

    boolean isFirst() {
        return first == Thread.currentThread();
    }

    boolean isEmpty() {
        return first == null;
    }

    synchronized int size() {
        return threads.size();
    }

    /**
     * Waits, interruptibly, until this thread is first or the condition holds. The code that makes it hold must unpark
     * it.
     *
     * @return what is left of the timeout
     */
    long awaitFirst(BooleanSupplier done, long timeoutNs) {
        long startNs = System.nanoTime();
        long leftNs = timeoutNs;
        while (!isFirst() && !done.getAsBoolean() && leftNs > 0) {
            if (Thread.currentThread().isInterrupted()) {
                throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while waiting");
            }
            LockSupport.parkNanos(this, leftNs);
            leftNs = timeoutNs - (System.nanoTime() - startNs);
        }
        return leftNs;
    }
}
