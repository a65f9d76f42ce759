package dev.yonder.core.progress;

/**
 * Tells the progress thread whether outsiders' requests come so closely that it should poll for the next. A server may have no
 * thread that waits in Yonder, and a sleep between requests would double their time. For the progress thread, unless noted.
 */
final class RequestStream {
    /** Started by a yield that lost the core, since a thread that sleeps gets it back sooner. */
    private final LossBackoff backoff = new LossBackoff();

    private final long gapNs;

    /** Set by the holder of the progress lock. A race only changes a choice. */
    boolean hasRequest;

    private long lastRequestNs;
    private boolean isDense;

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
        return isDense && nowNs - lastRequestNs < gapNs && backoff.isOver(nowNs);
    }

    /** Takes the times before and after a yield. */
    void onYield(long startNs, long endNs) {
        if (endNs - startNs > IdleStrategy.SLOW_NS) {
            backoff.start(endNs - startNs, endNs);
        }
    }
}
