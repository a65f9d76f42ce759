package dev.yonder.core.memory;

/** Measures the time that the copy helper saves, and backs off from it once it has cost more than that. One thread at a time. */
final class CopySavings {
    /** The most that earlier savings can offset. */
    private static final long MOST_SAVED_NS = 5_000_000;

    private static final long MOST_LOST_NS = 100_000;
    /** So a helper that never saves time costs about a 64th of the time. */
    private static final long BACKOFF_PER_LOSS = 64;

    private static final long MAX_BACKOFF_NS = 1_000_000_000;

    private long balanceNs;
    private long backoffFromNs;
    private long backoffNs;

    boolean isWorthTrying(long nowNs) {
        return backoffNs == 0 || nowNs - backoffFromNs >= backoffNs;
    }

    /** Takes what one try saved, which may be negative. */
    void record(long savedNs, long nowNs) {
        balanceNs = Math.min(balanceNs + savedNs, MOST_SAVED_NS);
        if (balanceNs < -MOST_LOST_NS) {
            backoffFromNs = nowNs;
            backoffNs = Math.min(-balanceNs * BACKOFF_PER_LOSS, MAX_BACKOFF_NS);
            balanceNs = 0;
        }
    }
}
