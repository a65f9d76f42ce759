package dev.yonder.offload;

import dev.yonder.Request;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A request whose value is a plugin's answer, decoded. */
record DecodedRequest<T extends @Nullable Object>(Request<byte[]> answer, Function<byte[], T> decoder)
        implements Request<T> {
    @Override
    public T await() {
        return decoder.apply(answer.await());
    }

    @Override
    public T await(Duration timeout) {
        return decoder.apply(answer.await(timeout));
    }

    @Override
    public boolean isDone() {
        return answer.isDone();
    }

    @Override
    public CompletableFuture<T> toCompletableFuture() {
        CompletableFuture<byte[]> raw = answer.toCompletableFuture();
        CompletableFuture<T> decoded = new CompletableFuture<>();
        var _ = raw.whenComplete((_, _) -> {
            try {
                decoded.complete(decoder.apply(raw.join()));
            } catch (CompletionException e) {
                decoded.completeExceptionally(Objects.requireNonNullElse(e.getCause(), e));
            } catch (RuntimeException e) {
                decoded.completeExceptionally(e);
            }
        });
        var _ = decoded.whenComplete((_, _) -> raw.cancel(false));
        return decoded;
    }
}
