package dev.yonder.core.progress;

/**
 * How a waiter gives way between polls. A yield is cheap when the core is free or its other users are waiting too. Beside
 * a thread that computes, such as a compiler, each one costs a whole time slice, whereas a thread that parks gets the core
 * back when it is woken. So after a slow yield, waiters spin a little instead and park soon. Where several ranks
 * share each core, a yield lasts for all their turns, and what counts as slow grows with them. Thread-safe.
 */
final class Yields {
    /** What one wait may spend before it parks: about a millisecond of yielding. */
    static final int BUDGET = 600;

    private static final long UNIT_NS = 2_000;
    private static final long SLOW_NS = 2_000_000;
    private static final long CROWDED_FOR_NS = 20_000_000;
    private static final int SPIN_COST = 10;

    private volatile long crowdedUntilNs = System.nanoTime();

    volatile int ranksPerCore = 1;

    /** Yields or spins once, and returns how much of the budget that used. */
    int giveWay() {
        int sharers = ranksPerCore;
        long startNs = System.nanoTime();
        if (startNs - crowdedUntilNs < 0) {
            Thread.onSpinWait();
            return SPIN_COST * sharers;
        }
        Thread.yield();
        long tookNs = System.nanoTime() - startNs;
        if (tookNs > SLOW_NS * sharers) {
            crowdedUntilNs = startNs + tookNs + CROWDED_FOR_NS;
        }
        return 1 + (int) Math.min(BUDGET, tookNs / (UNIT_NS * sharers));
    }
}
