package dev.yonder.core.progress;

/**
 * Tells the progress thread whether outsiders' requests come so closely that it should poll for the next. A server may have no
 * thread that waits in Yonder, and a sleep between requests would double their time. For the progress thread, unless noted.
 */
final class RequestStream {
    /** Polling stops for this many times the length of a yield that lost the core, since a thread that sleeps gets it back sooner. */
    private static final long BACKOFF_PER_LOSS = 64;

    private static final long MAX_BACKOFF_NS = 1_000_000_000;

    private final long gapNs;

    /** Set by the holder of the progress lock. A race only changes a choice. */
    boolean hasRequest;

    private long lastRequestNs;
    private boolean isDense;
    private long backoffFromNs;
    private long backoffNs;

    /** Takes the longest gap between requests through which it polls. */
    RequestStream(long gapNs) {
        this.gapNs = gapNs;
    }

    boolean expectsMore(long nowNs) {
        if (hasRequest) {
            hasRequest = false;
            isDense = nowNs - lastRequestNs < gapNs;
            lastRequestNs = nowNs;
        }
        return isDense && nowNs - lastRequestNs < gapNs && (backoffNs == 0 || nowNs - backoffFromNs >= backoffNs);
    }

    /** Takes the times before and after a yield. */
    void onYield(long startNs, long endNs) {
        if (endNs - startNs > IdleStrategy.SLOW_NS) {
            backoffFromNs = endNs;
            backoffNs = Math.min((endNs - startNs) * BACKOFF_PER_LOSS, MAX_BACKOFF_NS);
        }
    }
}
