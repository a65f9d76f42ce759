package dev.yonder.internal;

import dev.yonder.YonderException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A request that records whether the program has seen its failure. {@code awaitAny} uses this interface to wait without
 * marking a failure as seen. Thread-safe.
 */
@ProviderType
public interface WatchedRequest {
    /** {@return a future that ends with the request, and does not count as seeing its failure} */
    CompletableFuture<?> whenEnded();

    /** {@return why the calling thread's wait for the request could never end, if that is so} */
    default Optional<YonderException> deadlock() {
        return Optional.empty();
    }
}
