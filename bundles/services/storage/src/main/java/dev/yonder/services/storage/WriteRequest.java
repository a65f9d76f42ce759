package dev.yonder.services.storage;

import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Promise;
import dev.yonder.internal.WatchedRequest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The request of a single write. Until the program has seen its failure, its file's force and close throw that. Thread-safe. */
final class WriteRequest implements Request<Long>, WatchedRequest {
    private final Promise<Long> result;
    private final UnseenWrites unseen;

    // Under the lock of unseen.
    boolean failed;
    boolean seen;

    WriteRequest(Promise<Long> result, UnseenWrites unseen) {
        this.result = result;
        this.unseen = unseen;
    }

    @Override
    public Long await() {
        try {
            return result.await();
        } catch (YonderException e) {
            return askIfEnded(e);
        }
    }

    @Override
    public Long await(Duration timeout) {
        try {
            return result.await(timeout);
        } catch (YonderException e) {
            return askIfEnded(e);
        }
    }

    /** A timeout or an interrupt tells nothing of the write. */
    private Long askIfEnded(YonderException ofWait) {
        if (!result.hasEnded()) {
            throw ofWait;
        }
        unseen.see(this);
        return result.join();
    }

    @Override
    public boolean isDone() {
        return result.isDone();
    }

    @Override
    public CompletableFuture<Long> toCompletableFuture() {
        unseen.see(this);
        return result.toCompletableFuture();
    }

    @Override
    public CompletableFuture<?> whenEnded() {
        return result.toCompletableFuture();
    }
}
