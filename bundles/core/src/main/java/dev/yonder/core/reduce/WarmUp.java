package dev.yonder.core.reduce;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;

/** Races a new kernel against the plain loop on scratch memory, which also has the JIT compile it. */
final class WarmUp {
    private static final int BYTES = 4096;
    private static final int CALLS = 32;
    private static final long PAUSE_NS = 2_000_000;
    private static final int MAX_RACES = 2000;

    private final MemorySegment target = Arena.ofAuto().allocate(BYTES, Long.BYTES);
    private final MemorySegment source;

    WarmUp(boolean allNative) {
        source = allNative
                ? Arena.ofAuto().allocate(BYTES, Long.BYTES)
                : MemorySegment.ofArray(new long[BYTES / Long.BYTES]);
    }

    /** Returns true once the kernel wins, and false if it has not within some seconds, or at an interrupt. */
    boolean overtakes(Kernel kernel, Kernel plain) {
        long plainNs = Long.MAX_VALUE;
        for (int race = 0; race < MAX_RACES && !Thread.currentThread().isInterrupted(); race++) {
            plainNs = Math.min(plainNs, time(plain));
            if (time(kernel) < plainNs) {
                return true;
            }
            LockSupport.parkNanos(PAUSE_NS);
        }
        return false;
    }

    private long time(Kernel kernel) {
        long startNs = System.nanoTime();
        for (int i = 0; i < CALLS; i++) {
            kernel.reduce(source, 0, target, 0, BYTES);
        }
        return System.nanoTime() - startNs;
    }
}
