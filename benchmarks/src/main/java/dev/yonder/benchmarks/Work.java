package dev.yonder.benchmarks;

/** Busy work and checks for the ranks of the suites. */
public final class Work {
    private Work() {}

    /** Returns a xorshift generator's state after some steps. It is never 0 unless the seed is, which the JIT cannot know. */
    public static long churn(long seed, long steps) {
        long state = seed;
        for (long step = 0; step < steps; step++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        return state;
    }

    public static void check(boolean right, String what) {
        if (!right) {
            throw new IllegalStateException("wrong data in " + what);
        }
    }
}
