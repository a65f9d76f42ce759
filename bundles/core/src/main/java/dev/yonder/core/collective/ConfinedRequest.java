package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Promise;
import dev.yonder.internal.WatchedRequest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A request whose destination is confined, so that its own thread has to fill it. That thread does so when it first finds the
 * request ended.
 */
final class ConfinedRequest<T extends @Nullable Object> implements Request<T>, WatchedRequest {
    private final Promise<T> promise;
    private final Runnable fill;
    private final Thread owner = Thread.currentThread();
    private volatile boolean filled;

    ConfinedRequest(Promise<T> promise, Runnable fill) {
        this.promise = promise;
        this.fill = fill;
    }

    @Override
    public T await() {
        return collect(promise.await());
    }

    @Override
    public T await(Duration timeout) {
        return collect(promise.await(timeout));
    }

    private T collect(T value) {
        if (filled) {
            return value;
        }
        if (Thread.currentThread() != owner) {
            throw Checks.invalid(
                    "the destination is confined to " + owner + ", which has to wait for the request first");
        }
        try {
            fill.run();
        } catch (IllegalStateException _) {
            throw new YonderException(ErrorCode.CLOSED, "the destination's arena was closed before it was filled");
        }
        filled = true;
        return value;
    }

    @Override
    public boolean isDone() {
        if (!promise.isDone()) {
            return false;
        }
        try {
            collect(promise.join());
        } catch (YonderException _) {
            // A wait for the request throws it again.
        }
        return true;
    }

    @Override
    public CompletableFuture<T> toCompletableFuture() {
        CompletableFuture<T> future = new CompletableFuture<>();
        try {
            future.complete(collect(promise.join()));
        } catch (YonderException e) {
            future.completeExceptionally(e);
        }
        return future;
    }

    @Override
    public CompletableFuture<?> whenEnded() {
        return promise.whenEnded();
    }
}
