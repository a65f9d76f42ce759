package dev.yonder.core.progress;

import java.util.function.LongSupplier;

/** Decides when tasks tick. The progress thread reads the clock, so that callers' cycles never do. */
final class Ticker {
    private static final long SOON_NS = 5_000_000;

    private volatile long periodNs;
    private final LongSupplier clock;
    private volatile long lastNs;
    private volatile boolean soon;
    private volatile boolean due;

    Ticker(LongSupplier clock, long periodNs) {
        this.clock = clock;
        lastNs = clock.getAsLong();
        this.periodNs = periodNs;
    }

    /** Caller holds the progress lock. */
    void limitPeriod(long mostNs) {
        periodNs = Math.min(periodNs, mostNs);
    }

    void tickSoon() {
        soon = true;
    }

    /** For the progress thread: marks a tick as due if it is, and returns the time until the next. */
    long check() {
        long leftNs = lastNs + (soon ? Math.min(SOON_NS, periodNs) : periodNs) - clock.getAsLong();
        if (leftNs <= 0) {
            due = true;
        }
        return Math.max(leftNs, 0);
    }

    /** Caller holds the progress lock. Returns 0, or the time that a due tick covers. A long gap means that this process was stopped, and is cut short. */
    long takeDue() {
        if (!due) {
            return 0;
        }
        long nowNs = clock.getAsLong();
        long elapsedNs = Math.clamp(nowNs - lastNs, 1, 2 * periodNs);
        lastNs = nowNs;
        soon = false;
        due = false;
        return elapsedNs;
    }
}
