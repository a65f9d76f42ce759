package dev.yonder.core.progress;

/**
 * How a waiter gives way between polls. A yield is cheap when the core is free or its other users are waiting too. Beside
 * a thread that computes, such as a compiler, each one costs a whole time slice, whereas a thread that sleeps gets the core
 * back when it is woken. So after a slow yield, waiters spin a little instead and sleep soon. Where several ranks share
 * each core, they never spin and yield only a few times, and what counts as slow grows with the ranks. Thread-safe.
 */
final class Yields {
    /** What one wait may spend before it sleeps: about a millisecond of yielding. */
    static final int BUDGET = 600;

    private static final long UNIT_NS = 2_000;
    /** Well under a time slice. */
    private static final long SLOW_NS = 400_000;

    private static final long MIN_CROWDED_NS = 1_000_000;
    private static final long MAX_CROWDED_NS = 64_000_000;
    private static final int SPIN_COST = 10;
    private static final int SHARED_YIELD_COST = BUDGET / 12;

    private volatile long crowdedUntilNs = System.nanoTime();

    private volatile long crowdedForNs = MIN_CROWDED_NS;
    volatile int ranksPerCore = 1;

    /** Yields or spins once, and returns how much of the budget that used. */
    int giveWay() {
        int sharers = ranksPerCore;
        long startNs = System.nanoTime();
        if (startNs - crowdedUntilNs < 0) {
            Thread.onSpinWait();
            return sharers == 1 ? SPIN_COST : BUDGET;
        }
        Thread.yield();
        long tookNs = System.nanoTime() - startNs;
        if (tookNs > SLOW_NS * sharers) {
            // A stray slow yield costs little, and a lasting crowd is tested less and less often.
            boolean again = startNs - crowdedUntilNs < crowdedForNs + tookNs;
            long forNs = again ? Math.min(4 * crowdedForNs, MAX_CROWDED_NS) : MIN_CROWDED_NS;
            crowdedForNs = forNs;
            crowdedUntilNs = startNs + tookNs + forNs;
        }
        return (sharers == 1 ? 1 : SHARED_YIELD_COST) + (int) Math.min(BUDGET, tookNs / (UNIT_NS * sharers));
    }
}
