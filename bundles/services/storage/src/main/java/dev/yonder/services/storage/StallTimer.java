package dev.yonder.services.storage;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Measures how long a close has waited without any progress. Thread-safe. */
final class StallTimer {
    private static final long MOVING = Long.MIN_VALUE;

    private final AtomicLong sinceNs = new AtomicLong(MOVING);

    /** Records progress. */
    void reset() {
        sinceNs.set(MOVING);
    }

    /** Says whether the timeout has passed since the first call after the last {@link #reset()}. */
    boolean hasExceeded(Duration stallTimeout) {
        long nowNs = System.nanoTime();
        long startNs = sinceNs.compareAndExchange(MOVING, nowNs);
        return startNs != MOVING && nowNs - startNs >= stallTimeout.toNanos();
    }
}
