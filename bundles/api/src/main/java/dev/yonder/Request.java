package dev.yonder;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * An operation that ends once, with a value or a {@link YonderException}. Nobody has to wait for it.
 *
 * @param <T> the value
 */
@ProviderType
public interface Request<T extends @Nullable Object> {
    /** Waits, helping with progress. An interrupt throws {@code INTERRUPTED} and stays set, and the operation goes on. */
    T await();

    /** Waits as {@link #await()} does. After the timeout it throws {@code TIMEOUT}, and the operation goes on. */
    T await(Duration timeout);

    /** Says whether the operation has ended, in success or failure, after helping with progress once. */
    boolean isDone();

    /** Returns a future whose stages never run on a thread that is making progress. Cancelling it leaves the operation alone. */
    CompletableFuture<T> toCompletableFuture();

    /** Waits until all have ended, and then throws the first failure in the collection's order, if there is one. */
    static void awaitAll(Collection<? extends Request<?>> requests) {
        RequestSets.awaitAll(requests, Long.MAX_VALUE);
    }

    /** Waits as {@link #awaitAll(Collection)} does, and throws {@code TIMEOUT} after the timeout. */
    static void awaitAll(Collection<? extends Request<?>> requests, Duration timeout) {
        RequestSets.awaitAll(requests, TimeUnit.NANOSECONDS.convert(timeout));
    }

    /** Waits until one has ended, in success or failure, and returns its index. */
    static int awaitAny(List<? extends Request<?>> requests) {
        return RequestSets.awaitAny(requests, Long.MAX_VALUE);
    }

    /** Waits as {@link #awaitAny(List)} does, and throws {@code TIMEOUT} after the timeout. */
    static int awaitAny(List<? extends Request<?>> requests, Duration timeout) {
        return RequestSets.awaitAny(requests, TimeUnit.NANOSECONDS.convert(timeout));
    }
}
