package dev.yonder.linux;

import java.io.IOException;

/** A pidfd: readable once its process has ended. One thread at a time. */
public final class ProcessWatch implements AutoCloseable {
    private static final int SIGKILL = 9;

    private final Syscalls system = new Syscalls();
    private final int descriptor;

    private ProcessWatch(long pid) throws IOException {
        descriptor = (int) Syscalls.check(system.call(Call.PIDFD_OPEN, pid, 0, 0, 0), "pidfd_open");
    }

    /** Watches whichever process has this number now. */
    public static ProcessWatch open(long pid) throws IOException {
        return new ProcessWatch(pid);
    }

    public int descriptor() {
        return descriptor;
    }

    /** Kills the process; false if this one may not. */
    public boolean kill() {
        long result = system.call(Call.PIDFD_SEND_SIGNAL, descriptor, SIGKILL, 0, 0);
        return result == 0 || result == -Syscalls.ESRCH;
    }

    @Override
    public void close() {
        system.close(descriptor);
    }
}
