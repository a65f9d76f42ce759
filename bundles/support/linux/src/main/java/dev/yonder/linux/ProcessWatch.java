package dev.yonder.linux;

import java.io.IOException;

/** A pidfd: readable once its process has ended. One thread at a time. */
public final class ProcessWatch implements AutoCloseable {
    private static final int SIGKILL = 9;

    private final Syscalls system = new Syscalls();
    private final int descriptor;

    /** Takes over a pidfd, such as one that its process has sent. */
    public ProcessWatch(int descriptor) {
        this.descriptor = descriptor;
    }

    /** Watches whichever process has this number now. */
    public static ProcessWatch open(long pid) throws IOException {
        return new ProcessWatch((int) Syscalls.check(new Syscalls().call(Call.PIDFD_OPEN, pid, 0, 0, 0), "pidfd_open"));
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
