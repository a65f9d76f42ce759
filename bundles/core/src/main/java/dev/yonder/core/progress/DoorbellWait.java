package dev.yonder.core.progress;

import dev.yonder.linux.Doorbell;
import dev.yonder.linux.Epoll;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Lets one waiter block on the doorbells itself, for a millisecond at most. Parking would hand every message to the
 * background thread and back, which on a crowded machine is two more waits for a core.
 *
 * <p>The waiter announces a nap, tests its condition, and then takes the nap unless something has called it off. A wake-up
 * that is missed costs the rest of that millisecond, and nothing else. Thread-safe.
 */
final class DoorbellWait implements AutoCloseable {
    static final long LONGEST_NS = 1_000_000;

    private static final long NOBODY = 0;
    private static final long ASLEEP = -1;
    private static final long WAKING = -2;

    final Epoll sleepSet = new Epoll();
    private final Doorbell doorbell = new Doorbell();
    /** One of the constants, or the id of the thread that has announced a nap. */
    private final AtomicLong state = new AtomicLong();

    private boolean closed;

    DoorbellWait() throws IOException {
        sleepSet.add(doorbell.descriptor());
    }

    boolean isTaken() {
        return state.get() < NOBODY;
    }

    /** Under the role, with the duties armed. */
    boolean announce() {
        long before = state.get();
        return before >= NOBODY
                && state.compareAndSet(before, Thread.currentThread().threadId());
    }

    void take() {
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

    void callOff() {
        for (long now; (now = state.get()) != NOBODY && now != WAKING; ) {
            if (state.compareAndSet(now, now == ASLEEP ? WAKING : NOBODY)) {
                if (now == ASLEEP) {
                    doorbell.ring();
                }
                return;
            }
        }
    }

    /** Waits for the sleeper, and allows no later one. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        do {
            callOff();
            Thread.yield();
        } while (!state.compareAndSet(NOBODY, WAKING));
        sleepSet.close();
        doorbell.close();
    }
}
