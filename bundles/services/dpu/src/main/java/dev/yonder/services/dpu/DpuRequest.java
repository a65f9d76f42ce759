package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.dpu.DpuException;
import dev.yonder.internal.WatchedRequest;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The steps of one call, as a request. Whoever learns of their failure from it lets their queues take jobs again. */
final class DpuRequest implements Request<Void>, WatchedRequest {
    /** The place of a call that a blocking callback runs itself. */
    static final long AT_ONCE = 0;

    /** Its place in the one order of the set's queued calls, from 1. */
    final long place;

    /** The place of the set's callback that made the call, or else its own. */
    final long origin;

    final Allocation allocation;
    final Object caller = RunningCallback.caller();
    private final List<? extends Step> steps;
    private final Runnable afterwards;
    private final Promise<Boolean> ended;
    private int unfinished;

    DpuRequest(Allocation allocation, long place, List<? extends Step> steps, Runnable afterwards) {
        this.place = place;
        RunningCallback maker = RunningCallback.current();
        origin = maker != null && maker.work.allocation.equals(allocation) ? maker.work.place : place;
        this.allocation = allocation;
        this.steps = steps;
        this.afterwards = afterwards;
        ended = new Promise<>(allocation.lease.progress());
        unfinished = steps.size() + 1;
        steps.forEach(step -> step.work = this);
        countDown();
    }

    /** Under the set's lock. */
    void stepEnded() {
        allocation.backlog.ended(this);
        countDown();
    }

    private void countDown() {
        if (--unfinished == 0) {
            afterwards.run();
            ended.complete(true);
        }
    }

    /** For a call that runs at once: waits, interrupt or not. */
    void join() {
        Objects.requireNonNull(RunningCallback.current()).standstill.noteJob();
        try (var _ = RunningCallback.beginWait(_ -> false)) {
            ended.join();
        }
        report();
    }

    /**
     * Waits, and leaves a failure unreported. The calling thread may be working for a callback that is ahead in the queue, which
     * cannot be seen. That is assumed once such a callback has been joining some thread for {@code core.timeout}.
     */
    void awaitEnd() {
        if (ended.hasEnded()) {
            return;
        }
        Progress progress = allocation.lease.progress();
        try (var _ = RunningCallback.beginWait(heldUpBy())) {
            for (int joining = 0;
                    !progress.await(ended::hasEnded, allocation.timeout.toNanos() / CallbackWatchdog.LOOKS, true); ) {
                joining = steps.stream().anyMatch(this::isBehindAJoin) ? joining + 1 : 0;
                if (joining > CallbackWatchdog.LOOKS) {
                    throw new YonderException(
                            ErrorCode.WRONG_STATE,
                            "this job is queued behind a blocking callback that has waited for another thread for core.timeout ("
                                    + allocation.timeout
                                    + "); a callback must make its waiting calls on its own thread");
                }
            }
        }
    }

    /** The thread that queued a callback is none of its helpers. */
    private boolean isBehindAJoin(Step step) {
        RankQueue.Hold hold = step.queue.hold;
        RunningCallback holder = hold == null ? null : hold.callback();
        return holder != null
                && !step.hasEnded()
                && holder.work.place < place
                && !holder.work.caller.equals(RunningCallback.caller())
                && holder.joinsAnotherThread();
    }

    @Override
    public Void await() {
        awaitEnd();
        return report();
    }

    @Override
    public Void await(Duration timeout) {
        try (var _ = RunningCallback.beginWait(heldUpBy())) {
            ended.await(timeout);
        }
        return report();
    }

    /**
     * Returns the test for the callbacks that the calling thread's wait depends on. In a blocking callback's own set, only a call
     * that was queued before it is sure not to be waiting for it, on whichever rank.
     */
    Predicate<RunningCallback> heldUpBy() {
        RunningCallback waiter = RunningCallback.current();
        return callback -> !ended.hasEnded()
                && (equals(callback.work)
                        || (callback.work.allocation.equals(allocation)
                                && callback.work.place < place
                                && (callback.equals(waiter) ? !callback.held.isEmpty() : hasStepOn(callback.held))));
    }

    private boolean hasStepOn(List<RankQueue> queues) {
        return steps.stream().anyMatch(step -> !step.hasEnded() && queues.contains(step.queue));
    }

    @Override
    public Optional<YonderException> deadlock() {
        return RunningCallback.deadlock(heldUpBy());
    }

    @Override
    public boolean isDone() {
        return ended.isDone();
    }

    @Override
    public CompletableFuture<?> whenEnded() {
        return ended.toCompletableFuture();
    }

    @Override
    public CompletableFuture<Void> toCompletableFuture() {
        Object taker = RunningCallback.caller();
        CompletableFuture<Void> future = new JobFuture<>(this);
        Runnable telling = () -> {
            if (ended.hasEnded()) {
                tell(taker);
            }
        };
        allocation.tellings.add(telling);
        CompletableFuture<Boolean> source = ended.toCompletableFuture();
        var _ = source.thenRun(() -> pass(tell(taker), future));
        var _ = future.whenComplete((_, _) -> {
            allocation.tellings.remove(telling);
            source.cancel(false);
        });
        RunningCallback callback = RunningCallback.current();
        if (callback != null && deadlock().isPresent()) {
            callback.standstill.add(future);
        }
        return future;
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private static void pass(@Nullable YonderException failure, CompletableFuture<Void> future) {
        if (failure == null) {
            future.complete(null);
        } else {
            future.completeExceptionally(new CompletionException(copyOf(failure)));
        }
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private Void report() {
        YonderException first = tell(RunningCallback.caller());
        if (first != null) {
            throw copyOf(first);
        }
        return null;
    }

    /** Counts its failures as reported to a caller, and returns that of the lowest rank. */
    private @Nullable YonderException tell(Object told) {
        YonderException first = null;
        synchronized (allocation.lock) {
            for (Step step : steps.reversed()) {
                YonderException failure = step.failure;
                if (failure != null) {
                    step.reportFailure(told);
                    first = failure;
                }
            }
        }
        return first;
    }

    /** Makes a failure anew, for the caller's stack trace. */
    private static YonderException copyOf(YonderException failure) {
        YonderException copy = failure instanceof DpuException device
                ? new DpuException(
                        device.error(),
                        device.detail(),
                        device.dpu().orElse(-1),
                        device.symbol().orElse(null))
                : new YonderException(
                        failure.code(),
                        String.valueOf(failure.getMessage()),
                        failure.peer().orElse(-1));
        copy.initCause(failure.getCause());
        return copy;
    }
}
