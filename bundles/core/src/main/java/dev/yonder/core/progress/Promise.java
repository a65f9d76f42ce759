package dev.yonder.core.progress;

import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one implementation of a request.
 *
 * @param <T> the value
 */
public final class Promise<T extends @Nullable Object> implements CompletableRequest<T> {
    private final Engine engine;
    /** Gives the value or throws the failure. */
    private final CompletableFuture<Supplier<T>> outcome = new CompletableFuture<>();

    private @Nullable Map<Object, CompletableFuture<T>> futures;

    public Promise(Engine engine) {
        this.engine = engine;
    }

    /** Returns the ending that completes this request with the decoded result. */
    public Ending ending(java.util.function.LongFunction<T> decode) {
        return new Ending() {
            @Override
            public void succeed(long result) {
                complete(decode.apply(result));
            }

            @Override
            public void fail(Fault fault) {
                Promise.this.fail(fault);
            }

            @Override
            public void fail(Fault fault, Runnable onSeen) {
                end(() -> {
                    onSeen.run();
                    throw fault.exception();
                });
                if (hasFutures()) {
                    onSeen.run();
                }
            }
        };
    }

    @Override
    public boolean complete(T value) {
        return end(() -> value);
    }

    @Override
    public boolean fail(YonderException failure) {
        Objects.requireNonNull(failure, "failure");
        return end(() -> {
            throw failure;
        });
    }

    public void fail(Fault fault) {
        end(() -> {
            throw fault.exception();
        });
    }

    private boolean end(Supplier<T> result) {
        boolean first = outcome.complete(result);
        if (!engine.holdsRole()) {
            engine.signal();
        }
        return first;
    }

    /** Tells the listener the value or the failure, once, on the ending thread: that may hold the role, so it must not block. */
    public void onEnd(BiConsumer<@Nullable T, @Nullable Fault> listener) {
        var _ = outcome.thenAccept(result -> {
            T value;
            try {
                value = result.get();
            } catch (YonderException e) {
                listener.accept(null, Fault.of(e));
                return;
            }
            listener.accept(value, null);
        });
    }

    /** Says whether it has ended, without helping: fit for a wait's condition. */
    public boolean hasEnded() {
        return outcome.isDone();
    }

    /** Waits and ignores interrupts. */
    public T join() {
        engine.await(this::hasEnded);
        return outcome.join().get();
    }

    @Override
    public T await() {
        return await(Engine.FOREVER);
    }

    @Override
    public T await(Duration timeout) {
        return await(TimeUnit.NANOSECONDS.convert(timeout));
    }

    private T await(long timeoutNs) {
        if (!hasEnded() && !engine.await(this::hasEnded, timeoutNs, true)) {
            throw new YonderException(
                    ErrorCode.TIMEOUT,
                    "the request did not end within " + Duration.ofNanos(timeoutNs) + "; it goes on");
        }
        return outcome.join().get();
    }

    @Override
    public boolean isDone() {
        if (!hasEnded()) {
            engine.progress();
        }
        return hasEnded();
    }

    @Override
    public CompletableFuture<T> toCompletableFuture() {
        CompletableFuture<T> future = new CompletableFuture<>();
        if (hasEnded()) {
            pass(future);
            return future;
        }
        Map<Object, CompletableFuture<T>> waiting = futures();
        Object key = new Object();
        waiting.put(key, future);
        var _ = future.whenComplete((_, _) -> waiting.remove(key));
        if (hasEnded()) {
            pass(future);
        }
        return future;
    }

    private synchronized boolean hasFutures() {
        return futures != null && !futures.isEmpty();
    }

    /** Returns the futures that wait. One that is cancelled leaves, so a long-lived request does not collect them. */
    private synchronized Map<Object, CompletableFuture<T>> futures() {
        if (futures == null) {
            Map<Object, CompletableFuture<T>> made = new ConcurrentHashMap<>();
            futures = made;
            var _ = outcome.thenRun(
                    () -> made.values().forEach(future -> Thread.startVirtualThread(() -> pass(future))));
        }
        return futures;
    }

    private void pass(CompletableFuture<T> future) {
        try {
            future.complete(outcome.join().get());
        } catch (YonderException e) {
            future.completeExceptionally(e);
        }
    }
}
