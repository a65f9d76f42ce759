package dev.yonder.launcher.bench.compare;

import java.util.Locale;

/** What {@code bench compare} can run, in order. */
enum Part {
    RMA,
    BUSY,
    THREADS,
    RANKS,
    AGED,
    SWEEP,
    IDLE,
    START,
    DEMO,
    STORAGE;

    boolean needsOpenMpi() {
        return this == RMA || this == SWEEP || this == START;
    }

    /** Says whether it races the shared {@link Jobs}. The others run once those have ended. */
    boolean races() {
        return compareTo(IDLE) < 0;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
