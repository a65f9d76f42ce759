package dev.yonder.core.progress;

/** Suspends a shortcut that has cost time, so that one which never pays costs about a 64th of the time. One thread at a time. */
public final class LossBackoff {
    private static final long BACKOFF_PER_LOSS = 64;
    private static final long MAX_BACKOFF_NS = 1_000_000_000;

    private long fromNs;
    private long forNs;

    public boolean isOver(long nowNs) {
        return forNs == 0 || nowNs - fromNs >= forNs;
    }

    public void start(long lostNs, long nowNs) {
        fromNs = nowNs;
        forNs = Math.min(lostNs * BACKOFF_PER_LOSS, MAX_BACKOFF_NS);
    }
}
