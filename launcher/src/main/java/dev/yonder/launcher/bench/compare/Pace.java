package dev.yonder.launcher.bench.compare;

/**
 * How long a {@link Race} takes.
 *
 * @param rounds how many turns of each side are timed
 * @param roundNanos the time of each
 * @param warmUpSteps the least steps before them, enough for the JIT to have seen every method often
 * @param mostWarmUpRounds where the warm-up ends regardless
 */
record Pace(int rounds, long roundNanos, long warmUpSteps, int mostWarmUpRounds) {
    static final Pace FULL = new Pace(15, 30_000_000, 20_000, 80);
    static final Pace QUICK = new Pace(2, 1_000_000, 0, 1);

    Pace scaled(double factor) {
        return new Pace(rounds, Math.round(roundNanos * factor), warmUpSteps, mostWarmUpRounds);
    }

    Pace withMostRounds(int most) {
        return new Pace(Math.min(rounds, most), roundNanos, warmUpSteps, mostWarmUpRounds);
    }

    /** For code that has already run, or whose time goes into copying: the warm-up waits for the JIT alone. */
    Pace briefWarmUp() {
        return new Pace(rounds, roundNanos, 0, mostWarmUpRounds);
    }
}
