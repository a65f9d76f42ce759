package dev.yonder.benchmarks.compare;

import java.util.Locale;

/** What {@code bench compare} can run besides the {@link Row rows} of the table of targets, in order. */
enum Part {
    RMA,
    BUSY,
    THREADS,
    TLS,
    AGED,
    IDLE,
    COUNTERS,
    HANDLES,
    OUTSIDERS,
    DEMO,
    STORAGE;

    /** Says whether it uses the shared {@link Jobs}. The others run once those have ended. */
    boolean usesJobs() {
        return compareTo(IDLE) < 0;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
