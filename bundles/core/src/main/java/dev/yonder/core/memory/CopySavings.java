package dev.yonder.core.memory;

/** Keeps count of the time that a helper saves, and leaves it alone for a while once it has cost more. One thread at a time. */
final class CopySavings {
    /** Old savings excuse no more than this. */
    private static final long MOST_SAVED_NS = 5_000_000;

    private static final long MOST_LOST_NS = 100_000;
    /** So a helper that never pays costs about a 64th of the time. */
    private static final long REST_PER_LOSS = 64;

    private static final long LONGEST_REST_NS = 1_000_000_000;

    private long balanceNs;
    private long restFromNs;
    private long restNs;

    boolean isWorthTrying(long nowNs) {
        return restNs == 0 || nowNs - restFromNs >= restNs;
    }

    /** Takes what one try saved, which may be negative. */
    void record(long savedNs, long nowNs) {
        balanceNs = Math.min(balanceNs + savedNs, MOST_SAVED_NS);
        if (balanceNs < -MOST_LOST_NS) {
            restFromNs = nowNs;
            restNs = Math.min(-balanceNs * REST_PER_LOSS, LONGEST_REST_NS);
            balanceNs = 0;
        }
    }
}
