package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;

/** The CPUs on which one thread may run. It is made on that thread, and used by one thread at a time while that one lives. */
public final class ThreadAffinity {
    /** Enough for 1,024 CPUs. With more, nothing changes. */
    private static final long MASK_BYTES = 128;

    private final Syscalls system = new Syscalls();
    private final long thread = system.call(Call.GETTID, 0, 0, 0, 0);

    /** Gives the thread the caller's CPUs, without the one that the caller is on. If that leaves none, nothing changes. */
    public void avoidCallersCpu() {
        MemorySegment mask = system.scratch;
        long bytes = Syscalls.callBare(Call.SCHED_GETAFFINITY, 0, MASK_BYTES, mask.address(), 0);
        if (bytes > 0 && Syscalls.callBare(Call.GETCPU, mask.address() + MASK_BYTES, 0, 0, 0) == 0) {
            int cpu = mask.get(JAVA_INT, MASK_BYTES);
            mask.setAtIndex(JAVA_LONG, cpu / Long.SIZE, mask.getAtIndex(JAVA_LONG, cpu / Long.SIZE) & ~(1L << cpu));
            Syscalls.callBare(Call.SCHED_SETAFFINITY, thread, bytes, mask.address(), 0);
        }
    }
}
