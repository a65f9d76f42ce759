package dev.yonder.harness;

import dev.yonder.Yonder;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** A rank that is a member in the test's own JVM. Thread-safe. */
final class InJvmRank implements RankRunner {
    private final Rank self;
    private final int rank;
    private final CompletableFuture<Boolean> hungUp = new CompletableFuture<>();

    InJvmRank(Yonder yonder, Path directory) {
        self = Rank.inJvm(yonder, directory);
        rank = self.id();
    }

    /** Blocks the rank's own thread, whose return closes the lease. */
    void awaitHangUp() {
        boolean _ = hungUp.join();
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public <T> CompletableFuture<T> submit(Step.Query<T> query) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Thread.ofPlatform().daemon().name("step-of-rank-" + rank).start(() -> {
            try {
                answer.complete(query.ask(self));
            } catch (Throwable failure) {
                answer.completeExceptionally(new AssertionError("rank " + rank + ": " + Failures.stackTrace(failure)));
            }
        });
        return answer;
    }

    @Override
    public boolean hasEnded() {
        return hungUp.isDone();
    }

    @Override
    public void crash() {
        try {
            self.yonder().abandon();
        } finally {
            hangUp();
        }
    }

    @Override
    public void hangUp() {
        hungUp.complete(true);
    }
}
