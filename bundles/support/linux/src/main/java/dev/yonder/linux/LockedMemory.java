package dev.yonder.linux;

import java.nio.file.Path;

/** The memory that a process may pin. RDMA registrations and io_uring's fixed buffers count in the same figure. */
public final class LockedMemory {
    private LockedMemory() {}

    /** Says whether {@code ulimit -l} is finite on a machine that has an RDMA device. */
    public static boolean isScarceForRdma() {
        String[] devices = Path.of("/sys/class/infiniband").toFile().list();
        return devices != null
                && devices.length > 0
                && KernelFiles.field(KernelFiles.read(Path.of("/proc/self/limits")), "Max locked memory")
                        != KernelFiles.NO_NUMBER;
    }
}
