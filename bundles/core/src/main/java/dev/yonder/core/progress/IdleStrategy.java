package dev.yonder.core.progress;

/**
 * How a waiter gives way between polls. Thread-safe: its fields are racy, which only shifts a choice.
 *
 * <ul>
 *   <li>With a core to itself, it spins before it yields.
 *   <li>Beside another waiter, which may be the one that it waits for, it yields at once.
 *   <li>Beside a thread that computes, each yield costs a time slice. That is the quickest way past the JIT's work, which ends
 *       the sooner. If the crowd outlasts that, waiters sleep instead, since a thread that is woken gets the core back.
 * </ul>
 */
final class IdleStrategy {
    /** What one wait may spend before it sleeps: about a millisecond of yielding. */
    static final int BUDGET = 600;

    private static final long UNIT_NS = 2_000;

    /** Well under a time slice. */
    private static final long SLOW_NS = 400_000;

    /** A crowd lasts once slow yields have come for this long, with no gap as long as the second. */
    private static final long LASTING_NS = 4_000_000_000L;

    private static final long GAP_NS = 200_000_000;
    private static final long MIN_CROWDED_NS = 1_000_000;
    private static final long MAX_CROWDED_NS = 64_000_000;
    private static final int SPIN_COST = 10;
    private static final int SHARED_YIELD_COST = 10;
    private static final int MAX_YIELD_COST = BUDGET / 16;

    /** A yield that takes this many times the quickest one has let another thread run. */
    private static final int SWITCH_FACTOR = 4;

    volatile int ranksPerCore = 1;

    private long quickestNs = UNIT_NS;
    private boolean besideWaiter;
    private long lastSlowNs = System.nanoTime();
    private long crowdSinceNs = lastSlowNs;
    private long crowdedUntilNs = lastSlowNs;
    private long crowdedForNs = MIN_CROWDED_NS;

    boolean maySpin() {
        return ranksPerCore == 1 && !besideWaiter;
    }

    /** Says whether waiters should sleep in place of yielding. */
    boolean isCrowded(long nowNs) {
        return nowNs - crowdedUntilNs < 0;
    }

    /** Yields or spins once, and returns how much of the budget that used. */
    int giveWay() {
        int sharers = ranksPerCore;
        long startNs = System.nanoTime();
        if (isCrowded(startNs)) {
            Thread.onSpinWait();
            return sharers == 1 ? SPIN_COST : BUDGET;
        }
        Thread.yield();
        long tookNs = System.nanoTime() - startNs;
        quickestNs = Math.min(quickestNs, Math.max(tookNs, 1));
        besideWaiter = tookNs > SWITCH_FACTOR * quickestNs;
        if (tookNs > SLOW_NS * sharers) {
            onSlowYield(startNs, tookNs);
        }
        return (sharers == 1 ? 1 : SHARED_YIELD_COST) + (int) Math.min(MAX_YIELD_COST, tookNs / (UNIT_NS * sharers));
    }

    private void onSlowYield(long startNs, long tookNs) {
        besideWaiter = false;
        if (startNs - lastSlowNs > GAP_NS) {
            crowdSinceNs = startNs;
        }
        lastSlowNs = startNs + tookNs;
        if (startNs - crowdSinceNs > LASTING_NS) {
            // A stray slow yield costs little, and a lasting crowd is tested less and less often.
            boolean again = startNs - crowdedUntilNs < crowdedForNs + tookNs;
            crowdedForNs = again ? Math.min(4 * crowdedForNs, MAX_CROWDED_NS) : MIN_CROWDED_NS;
            crowdedUntilNs = lastSlowNs + crowdedForNs;
        }
    }
}
