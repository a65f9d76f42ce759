package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Threads that wait for one thing, in order of arrival. Only the first goes on to help with progress, and to have its
 * condition tested in every turn. The others sleep until they are first, so each costs nothing while it waits. Thread-safe.
 */
final class WaitLine {
    private final SequencedSet<Thread> threads = new LinkedHashSet<>();
    private volatile @Nullable Thread first;

    /** Puts the calling thread at the end, unless it is in the line. It must {@link #leave()}. */
    synchronized void join() {
        threads.add(Thread.currentThread());
        first = threads.getFirst();
    }

    /** Takes the calling thread out, if it is in the line. */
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
     * Waits, interruptibly, until the calling thread is first or the condition holds. Whoever makes it hold unparks the thread.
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
