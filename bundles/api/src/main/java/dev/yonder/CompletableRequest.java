package dev.yonder;

import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A request that the program completes itself. The first completion counts.
 *
 * @param <T> the value
 */
@ProviderType
public interface CompletableRequest<T extends @Nullable Object> extends Request<T> {
    /**
     * Ends the request with a value; false if it had ended.
     *
     * @param value what its waiters get
     * @return whether this call ended it
     */
    boolean complete(T value);

    /**
     * Ends the request with a failure; false if it had ended.
     *
     * @param failure what its waiters throw
     * @return whether this call ended it
     */
    boolean fail(YonderException failure);
}
