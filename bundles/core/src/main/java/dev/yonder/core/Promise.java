package dev.yonder.core;

import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.internal.WatchedRequest;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one implementation of a request. */
public final class Promise<T extends @Nullable Object> implements CompletableRequest<T>, WatchedRequest {
    private static final Progress.Blocker REQUEST = new Progress.Blocker("Request.await", "");

    private final Progress progress;
    private final Progress.Blocker blocker;
    /** Gives the value or throws the failure. */
    private final CompletableFuture<Supplier<T>> outcome = new CompletableFuture<>();

    // Guarded by this.
    private @Nullable Set<Runnable> completions;
    private boolean hasGivenFuture;
    /** What to run once the program has been given the failure. */
    private @Nullable Runnable onSeen;

    public Promise(Progress progress) {
        this(progress, REQUEST);
    }

    /** Takes what operators see of a thread that awaits it. */
    public Promise(Progress progress, Progress.Blocker blocker) {
        this.progress = progress;
        this.blocker = blocker;
    }

    /** Returns a request with no value that has succeeded. Any number of operations may share it. */
    public static Request<Void> succeeded() {
        return Succeeded.INSTANCE;
    }

    /** Returns the completion that ends this request with the decoded result. */
    public Completion completion(LongFunction<T> decode) {
        return new Completion() {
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
                if (!keepUntilSeen(onSeen)) {
                    onSeen.run();
                }
                fail(fault);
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
            markSeen();
            throw fault.exception();
        });
    }

    private void markSeen() {
        Runnable action;
        synchronized (this) {
            action = onSeen;
            onSeen = null;
        }
        if (action != null) {
            action.run();
        }
    }

    /** Returns false if a future will take the failure, which counts as seeing it. */
    private synchronized boolean keepUntilSeen(Runnable action) {
        onSeen = hasGivenFuture ? null : action;
        return !hasGivenFuture;
    }

    private boolean end(Supplier<T> result) {
        boolean first = outcome.complete(result);
        if (!progress.holdsLock()) {
            progress.signal();
        }
        return first;
    }

    /** Calls the listener once, with the value or the failure. It may be called with the progress lock held, so it must not block. */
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

    /** Says whether it has ended, without making progress. A wait's condition may call it. */
    public boolean hasEnded() {
        return outcome.isDone();
    }

    /** Waits and ignores interrupts. */
    public T join() {
        progress.await(this::hasEnded, Progress.FOREVER, false, blocker);
        return outcome.join().get();
    }

    @Override
    public T await() {
        return await(Progress.FOREVER);
    }

    @Override
    public T await(Duration timeout) {
        return await(TimeUnit.NANOSECONDS.convert(timeout));
    }

    private T await(long timeoutNs) {
        if (!hasEnded() && !progress.await(this::hasEnded, timeoutNs, true, blocker)) {
            throw new YonderException(
                    ErrorCode.TIMEOUT,
                    "the request did not end within " + Duration.ofNanos(timeoutNs) + "; it goes on");
        }
        return outcome.join().get();
    }

    @Override
    public boolean isDone() {
        if (!hasEnded()) {
            progress.progress();
        }
        return hasEnded();
    }

    @Override
    public CompletableFuture<T> toCompletableFuture() {
        CompletableFuture<T> future = new CompletableFuture<>();
        synchronized (this) {
            hasGivenFuture = true;
        }
        markSeen();
        completeAtEnd(future, () -> pass(future));
        return future;
    }

    @Override
    public CompletableFuture<?> whenEnded() {
        CompletableFuture<Boolean> future = new CompletableFuture<>();
        completeAtEnd(future, () -> future.complete(true));
        return future;
    }

    private void completeAtEnd(CompletableFuture<?> future, Runnable completion) {
        if (!hasEnded()) {
            Set<Runnable> waiting = completions();
            waiting.add(completion);
            var _ = future.whenComplete((_, _) -> waiting.remove(completion));
        }
        if (hasEnded()) {
            completion.run();
        }
    }

    /** Returns what completes the futures that wait. One that is cancelled leaves, so a long-lived request does not collect them. */
    private synchronized Set<Runnable> completions() {
        if (completions == null) {
            Set<Runnable> made = ConcurrentHashMap.newKeySet();
            completions = made;
            var _ = outcome.thenRun(() -> made.forEach(Thread::startVirtualThread));
        }
        return completions;
    }

    private void pass(CompletableFuture<T> future) {
        try {
            future.complete(outcome.join().get());
        } catch (YonderException e) {
            future.completeExceptionally(e);
        }
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private static final class Succeeded implements Request<Void>, WatchedRequest {
        static final Succeeded INSTANCE = new Succeeded();

        @Override
        public Void await() {
            return null;
        }

        @Override
        public Void await(Duration timeout) {
            return null;
        }

        @Override
        public boolean isDone() {
            return true;
        }

        @Override
        public CompletableFuture<Void> toCompletableFuture() {
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public CompletableFuture<?> whenEnded() {
            return CompletableFuture.completedFuture(true);
        }
    }
}
