package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;

/** An eventfd: readable from {@link #ring()} until {@link #clear()}. Thread-safe. Both do nothing once it is closed. */
public final class Doorbell implements AutoCloseable {
    private final Syscalls system = new Syscalls();
    private final int descriptor;
    private boolean closed;

    public Doorbell() throws IOException {
        descriptor = (int) Syscalls.check(
                system.call(Call.EVENTFD2, 0, Syscalls.CLOSE_ON_EXEC | Syscalls.NON_BLOCKING, 0, 0), "eventfd");
    }

    public int descriptor() {
        return descriptor;
    }

    public void ring() {
        transfer(Call.WRITE);
    }

    public void clear() {
        transfer(Call.READ);
    }

    private synchronized void transfer(Call call) {
        if (!closed) {
            system.scratch.set(JAVA_LONG, 0, 1);
            Syscalls.callBare(call, descriptor, system.scratch.address(), Long.BYTES, 0);
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            system.close(descriptor);
        }
    }
}
