package dev.yonder.benchmarks.compare;

/** How long a {@link Comparison} takes. A JVM warms up each kind of step before the timed rounds. */
record Timing(int rounds, long roundNanos, long warmUpNanos) {

    Timing scaled(double factor) {
        return new Timing(rounds, Math.round(roundNanos * factor), warmUpNanos);
    }

    /** Lengthens the warm-up as well as the rounds. */
    Timing longer(int factor) {
        return new Timing(rounds, factor * roundNanos, factor * warmUpNanos);
    }
}
