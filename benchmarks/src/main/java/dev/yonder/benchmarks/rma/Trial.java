package dev.yonder.benchmarks.rma;

import java.util.List;

/** One rank's part in a {@link Workload}, from its opening to its check. All ranks make the same calls. */
public interface Trial {
    /** Returns a loop for each thread; none on a rank that is only a target. */
    List<Loop> loops();

    default void beginRound() {}

    /** Takes how long the origins' loops were told to run. */
    default void endRound(long nanos) {}

    /** Checks the data, and frees everything. Returns the transport in use, or nothing. */
    String finish();
}
