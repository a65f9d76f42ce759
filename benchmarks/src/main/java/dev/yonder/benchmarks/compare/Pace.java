package dev.yonder.benchmarks.compare;

/**
 * How long a {@link Race} takes.
 *
 * @param rounds how many turns of each side are timed
 * @param roundNanos the time of each
 * @param warmUpNanos how long a JVM runs a kind of step before them
 */
record Pace(int rounds, long roundNanos, long warmUpNanos) {
    static final Pace FULL = new Pace(7, 15_000_000, 1_500_000_000);
    static final Pace QUICK = new Pace(1, 1_000_000, 0);

    Pace scaled(double factor) {
        return new Pace(rounds, Math.round(roundNanos * factor), warmUpNanos);
    }

    Pace withRounds(int count) {
        return new Pace(count, roundNanos, warmUpNanos);
    }
}
