package dev.yonder.core.progress;

/**
 * Chooses whether a waiting thread spins, yields or sleeps between polls. Any thread: a race on its fields only changes a choice.
 *
 * <ul>
 *   <li>With a core to itself, it spins before it yields.
 *   <li>If it shares a core with another waiter, which may be the one that it waits for, it yields at once.
 *   <li>If it shares a core with a busy thread, each yield costs a time slice. It yields all the same for some seconds, which lets
 *       the JIT finish sooner. After that the machine counts as oversubscribed, and it sleeps, since a woken thread gets the core back.
 * </ul>
 */
final class IdleStrategy {
    /** What one wait may spend before it sleeps: about a millisecond of yielding. */
    static final int BUDGET = 600;

    private static final long UNIT_NS = 2_000;

    /** Well under a time slice. */
    static final long SLOW_NS = 400_000;

    /** The machine is oversubscribed once slow yields have come for this long, with no gap of {@link #GAP_NS}. */
    private static final long OVERSUBSCRIBED_AFTER_NS = 4_000_000_000L;

    private static final long GAP_NS = 200_000_000;
    private static final long MIN_SLEEP_PERIOD_NS = 1_000_000;
    private static final long MAX_SLEEP_PERIOD_NS = 64_000_000;
    private static final int SPIN_COST = 10;
    private static final int SHARED_YIELD_COST = 10;
    private static final int MAX_YIELD_COST = BUDGET / 16;

    /** A yield that takes this many times the quickest one has let another thread run. */
    private static final int SWITCH_FACTOR = 4;

    volatile int ranksPerCore = 1;

    private long quickestNs = UNIT_NS;
    private boolean besideWaiter;
    private long lastSlowNs = System.nanoTime();
    private long slowSinceNs = lastSlowNs;
    private long sleepUntilNs = lastSlowNs;
    private long sleepForNs = MIN_SLEEP_PERIOD_NS;

    boolean maySpin() {
        return ranksPerCore == 1 && !besideWaiter;
    }

    /** Says whether waiters should sleep in place of yielding. */
    boolean isOversubscribed(long nowNs) {
        return nowNs - sleepUntilNs < 0;
    }

    /** Yields or spins once, and returns how much of the budget that used. */
    int idle() {
        int sharers = ranksPerCore;
        long startNs = System.nanoTime();
        if (isOversubscribed(startNs)) {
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
            slowSinceNs = startNs;
        }
        lastSlowNs = startNs + tookNs;
        if (startNs - slowSinceNs > OVERSUBSCRIBED_AFTER_NS) {
            // A single slow yield costs little. While they go on, the test is repeated less and less often.
            boolean again = startNs - sleepUntilNs < sleepForNs + tookNs;
            sleepForNs = again ? Math.min(4 * sleepForNs, MAX_SLEEP_PERIOD_NS) : MIN_SLEEP_PERIOD_NS;
            sleepUntilNs = lastSlowNs + sleepForNs;
        }
    }
}
