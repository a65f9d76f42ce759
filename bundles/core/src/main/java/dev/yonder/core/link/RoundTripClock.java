package dev.yonder.core.link;

import java.util.function.LongSupplier;

/**
 * A monotonic clock that also counts the time in which the machine was suspended, which it learns from forward jumps of the wall
 * clock. A wall clock that is set forward only makes round trips look older. The caller holds the progress lock.
 */
final class RoundTripClock {
    private static final long LEAST_JUMP_NS = 100_000_000;

    private final LongSupplier monotonicNs;
    private final LongSupplier wallMs;

    /** At least the wall clock's lead at the last reading. */
    private long leadNs;

    private long jumpedNs;

    RoundTripClock(LongSupplier monotonicNs, LongSupplier wallMs) {
        this.monotonicNs = monotonicNs;
        this.wallMs = wallMs;
        long beforeNs = monotonicNs.getAsLong();
        leadNs = wallMs.getAsLong() * 1_000_000 - beforeNs;
    }

    /** Reads the monotonic clock on both sides of the other, so that a pause of this thread is no jump. */
    long nanoTime() {
        long beforeNs = monotonicNs.getAsLong();
        long wallNs = wallMs.getAsLong() * 1_000_000;
        long afterNs = monotonicNs.getAsLong();
        if (wallNs - afterNs - leadNs >= LEAST_JUMP_NS) {
            jumpedNs += wallNs - afterNs - leadNs;
        }
        leadNs = wallNs - beforeNs;
        return afterNs + jumpedNs;
    }
}
