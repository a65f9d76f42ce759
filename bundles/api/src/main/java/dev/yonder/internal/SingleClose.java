package dev.yonder.internal;

import dev.yonder.YonderException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs a resource's close once. A call that overlaps it covers the same work, so it waits and throws the same failure. A
 * later call does nothing. Thread-safe; it ignores interrupts.
 */
public final class SingleClose {
    private final AtomicBoolean begun = new AtomicBoolean();
    private final CompletableFuture<Optional<YonderException>> ended = new CompletableFuture<>();

    public void run(Runnable close) {
        if (!ended.isDone() && !tryRun(close)) {
            ended.join().ifPresent(failure -> {
                throw new YonderException(
                        failure.code(),
                        String.valueOf(failure.getMessage()),
                        failure.peer().orElse(-1));
            });
        }
    }

    /** For a thread that another's close may be waiting for: returns false at once if that has begun. */
    public boolean tryRun(Runnable close) {
        if (!begun.compareAndSet(false, true)) {
            return false;
        }
        try {
            close.run();
            return true;
        } catch (YonderException e) {
            ended.complete(Optional.of(e));
            throw e;
        } finally {
            ended.complete(Optional.empty());
        }
    }
}
