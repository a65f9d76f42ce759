package dev.yonder.core.progress;
import java.util.function.LongSupplier;

/** Decides when duties tick. The background thread reads the clock, so that callers' turns never do. */
final class Ticker {
    private static final long HURRIED_NS = 5_000_000;

    private final long periodNs;
    private final LongSupplier clock;
 private volatile long lastNs;
    private volatile boolean hurried;
    private volatile boolean due;

    Ticker(LongSupplier clock, long periodNs) {
 this.clock = clock;
 lastNs = clock.getAsLong();
        this.periodNs = periodNs;
    }

    void hurry() {
        hurried = true;
    }

    /** Background thread: marks a tick as due if it is, and returns the time until the next. */
    long check() {
        long leftNs = lastNs + (hurried ? Math.min(HURRIED_NS, periodNs) : periodNs) - clock.getAsLong();
        if (leftNs <= 0) {
            due = true;
        }
        return Math.max(leftNs, 0);
    }

    /** Under the role: returns 0, or the time that a due tick covers. A long gap was this process's own, and does not count. */
    long takeDue() {
        if (!due) {
            return 0;
        }
        long nowNs = clock.getAsLong();
        long elapsedNs = Math.clamp(nowNs - lastNs, 1, 2 * periodNs);
        lastNs = nowNs;
        hurried = false;
        due = false;
        return elapsedNs;
    }
}
