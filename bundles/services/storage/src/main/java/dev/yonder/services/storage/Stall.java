package dev.yonder.services.storage;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Measures for how long closes have waited for something that has not moved. Thread-safe. */
final class Stall {
    private static final long MOVING = Long.MIN_VALUE;

    private final AtomicLong sinceNs = new AtomicLong(MOVING);

    /** Notes that it has moved. */
    void reset() {
        sinceNs.set(MOVING);
    }

    /** Says whether so long has passed since the first call after the last {@link #reset()}. */
    boolean outlasts(Duration patience) {
        long nowNs = System.nanoTime();
        long startNs = sinceNs.compareAndExchange(MOVING, nowNs);
        return startNs != MOVING && nowNs - startNs >= patience.toNanos();
    }
}
