package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * An eventfd: readable from {@link #ring()} until {@link #clear()}. Thread-safe. Both do nothing once it is closed. They take no
 * lock, at which a virtual thread could lose its carrier while it holds the progress lock.
 */
public final class Doorbell implements AutoCloseable {
    private static final int CLOSED = Integer.MIN_VALUE;

    /** Its scratch memory holds the 1 that a ring adds, and then a word that a clear overwrites. */
    private final Syscalls system = new Syscalls();

    private final int descriptor;
    /** The number of calls under way, and the bit {@link #CLOSED}. */
    private final AtomicInteger state = new AtomicInteger();

    public Doorbell() throws IOException {
        descriptor = (int) Syscalls.check(
                system.call(Call.EVENTFD2, 0, Syscalls.CLOSE_ON_EXEC | Syscalls.NON_BLOCKING, 0, 0), "eventfd");
        system.scratch.set(JAVA_LONG, 0, 1);
    }

    public int descriptor() {
        return descriptor;
    }

    public void ring() {
        transfer(Call.WRITE, 0);
    }

    public void clear() {
        transfer(Call.READ, Long.BYTES);
    }

    private void transfer(Call call, long offset) {
        for (int calls; (calls = state.get()) >= 0; ) {
            if (state.compareAndSet(calls, calls + 1)) {
                try {
                    Syscalls.callBare(call, descriptor, system.scratch.address() + offset, Long.BYTES, 0);
                    return;
                } finally {
                    state.decrementAndGet();
                }
            }
        }
    }

    /** Waits for the calls under way, so that none reaches the descriptor's next owner. */
    @Override
    public void close() {
        if (state.getAndUpdate(calls -> calls | CLOSED) >= 0) {
            while (state.get() != CLOSED) {
                Thread.yield();
            }
            system.close(descriptor);
        }
    }
}
