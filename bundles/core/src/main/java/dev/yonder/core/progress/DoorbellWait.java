package dev.yonder.core.progress;

import dev.yonder.linux.Doorbell;
import dev.yonder.linux.Epoll;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Lets one waiting thread block on the doorbells itself, for a millisecond at most. If it parked, the progress thread would
 * have to read each message and then wake it, and on a busy machine both threads would wait for a core.
 *
 * <p>The thread calls {@link #announce()}, tests its condition, and then calls {@link #block()}, which returns at once after a
 * {@link #cancel()}. A missed wake-up costs only the rest of that millisecond. Thread-safe.
 */
final class DoorbellWait implements AutoCloseable {
    static final long LONGEST_NS = 1_000_000;

    private static final long NOBODY = 0;
    private static final long ASLEEP = -1;
    private static final long WAKING = -2;

    final Epoll sleepSet = new Epoll();
    private final Doorbell doorbell = new Doorbell();
    /** One of the constants, or the id of the thread that has announced that it will block. */
    private final AtomicLong state = new AtomicLong();

    private boolean closed;

    DoorbellWait() throws IOException {
        sleepSet.add(doorbell.descriptor());
    }

    boolean isTaken() {
        return state.get() < NOBODY;
    }

    /** Caller holds the progress lock, and has armed the tasks. */
    boolean announce() {
        long before = state.get();
        return before >= NOBODY
                && state.compareAndSet(before, Thread.currentThread().threadId());
    }

    void block() {
        if (state.compareAndSet(Thread.currentThread().threadId(), ASLEEP)) {
            try {
                for (int i = sleepSet.await((int) (LONGEST_NS / 1_000_000)) - 1; i >= 0; i--) {
                    if (sleepSet.ready(i) == doorbell.descriptor()) {
                        doorbell.clear();
                    }
                }
            } finally {
                state.set(NOBODY);
            }
        }
    }

    void cancel() {
        for (long now; (now = state.get()) != NOBODY && now != WAKING; ) {
            if (state.compareAndSet(now, now == ASLEEP ? WAKING : NOBODY)) {
                if (now == ASLEEP) {
                    doorbell.ring();
                }
                return;
            }
        }
    }

    /** Waits for the blocked thread, and lets no other block. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        int pauses = 0;
        do {
            cancel();
            SpinWait.pause(pauses++);
        } while (!state.compareAndSet(NOBODY, WAKING));
        sleepSet.close();
        doorbell.close();
    }
}
