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
    /**
     * Waits, helping with progress. An interrupt throws {@code INTERRUPTED} and stays set, and the operation goes on.
     *
     * @return the operation's value
     * @throws YonderException the operation's failure, each time that it is asked for
     */
    T await();

    /**
     * Waits as {@link #await()} does. After the timeout it throws {@code TIMEOUT}, and the operation goes on.
     *
     * @param timeout how long to wait; zero or less does not wait
     * @return the operation's value
     * @throws YonderException the operation's failure, each time that it is asked for
     */
    T await(Duration timeout);

    /** {@return whether the operation has ended, in success or failure, after helping with progress once} */
    boolean isDone();

    /**
     * {@return a future whose stages never run on a thread that is making progress} Cancelling it leaves the operation
     * alone.
     */
    CompletableFuture<T> toCompletableFuture();

    /**
     * Waits until all have ended, and then throws the first failure in the collection's order, if there is one.
     *
     * @param requests from any models and leases
     * @throws YonderException that failure; {@code INTERRUPTED}, and the operations go on
     */
    static void awaitAll(Collection<? extends Request<?>> requests) {
        RequestSets.awaitAll(requests, Long.MAX_VALUE);
    }

    /**
     * Waits as {@link #awaitAll(Collection)} does, and throws {@code TIMEOUT} after the timeout.
     *
     * @param requests from any models and leases
     * @param timeout how long to wait; zero or less does not wait
     * @throws YonderException that failure; {@code INTERRUPTED}, and the operations go on
     */
    static void awaitAll(Collection<? extends Request<?>> requests, Duration timeout) {
        RequestSets.awaitAll(requests, TimeUnit.NANOSECONDS.convert(timeout));
    }

    /**
     * Waits until one has ended, in success or failure, and returns its index.
     *
     * @param requests from any models and leases
     * @return the lowest index of a request that has ended; its failure is not thrown
     * @throws YonderException {@code INVALID_ARGUMENT} for an empty list; {@code INTERRUPTED}
     */
    static int awaitAny(List<? extends Request<?>> requests) {
        return RequestSets.awaitAny(requests, Long.MAX_VALUE);
    }

    /**
     * Waits as {@link #awaitAny(List)} does, and throws {@code TIMEOUT} after the timeout.
     *
     * @param requests from any models and leases
     * @param timeout how long to wait; zero or less does not wait
     * @return the lowest index of a request that has ended; its failure is not thrown
     * @throws YonderException {@code INVALID_ARGUMENT} for an empty list; {@code INTERRUPTED}
     */
    static int awaitAny(List<? extends Request<?>> requests, Duration timeout) {
        return RequestSets.awaitAny(requests, TimeUnit.NANOSECONDS.convert(timeout));
    }
}
