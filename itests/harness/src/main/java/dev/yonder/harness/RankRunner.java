package dev.yonder.harness;

import java.util.concurrent.CompletableFuture;

/** Runs a test's steps in one rank of a {@link Job}. Thread-safe. */
sealed interface RankRunner permits RankProcess, InJvmRank {
    int rank();

    /** Runs the query on a new thread of the rank. A failure has the rank's stack trace as its message. */
    <T> CompletableFuture<T> submit(Step.Query<T> query);

    boolean hasEnded();

    /** Stops the rank without a word to its peers. */
    void crash();

    /** Makes the rank close its lease and end. */
    void hangUp();
}
