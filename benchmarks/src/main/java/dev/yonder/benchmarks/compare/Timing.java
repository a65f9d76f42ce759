package dev.yonder.benchmarks.compare;

/**
 * How long a {@link Comparison} takes.
 *
 * @param rounds how many rounds of each side are timed
 * @param roundNanos the time of each
 * @param warmUpNanos how long a JVM runs a kind of step before them
 */
record Timing(int rounds, long roundNanos, long warmUpNanos) {

    Timing scaled(double factor) {
        return new Timing(rounds, Math.round(roundNanos * factor), warmUpNanos);
    }
}
