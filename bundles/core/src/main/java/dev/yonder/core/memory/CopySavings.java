package dev.yonder.core.memory;

import dev.yonder.core.progress.LossBackoff;

/** Measures the time that the copy helper saves, and backs off from it once it has cost more than that. One thread at a time. */
final class CopySavings {
    /** The most that earlier savings can offset. */
    private static final long MOST_SAVED_NS = 5_000_000;

    private static final long MOST_LOST_NS = 100_000;

    private final LossBackoff backoff = new LossBackoff();
    private long balanceNs;

    boolean isWorthTrying(long nowNs) {
        return backoff.isOver(nowNs);
    }

    /** Takes what one try saved, which may be negative. */
    void record(long savedNs, long nowNs) {
        balanceNs = Math.min(balanceNs + savedNs, MOST_SAVED_NS);
        if (balanceNs < -MOST_LOST_NS) {
            backoff.start(-balanceNs, nowNs);
            balanceNs = 0;
        }
    }
}
