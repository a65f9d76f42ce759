package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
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
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The request for the jobs of one call. Once it has reported their failure, their queues accept jobs again. */
final class DpuRequest implements Request<Void>, WatchedRequest {
    /** The sequence number of a call that a blocking callback runs itself, without queueing it. */
    static final long INLINE = 0;

    private static final Progress.Blocker JOBS = new Progress.Blocker("a set's jobs", "DPUs");

    /** The call's position among all queued calls of the set, from 1. */
    final long sequence;

    /** The sequence number of the callback that made the call, if that is of the same set, and otherwise its own. */
    final long origin;

    final Allocation allocation;
    final Object caller = RunningCallback.caller();
    private final List<? extends RankJob> jobs;
    private final Runnable afterwards;
    private final Promise<Boolean> ended;
    private int unfinished;

    DpuRequest(Allocation allocation, long sequence, List<? extends RankJob> jobs, Runnable afterwards) {
        this.sequence = sequence;
        RunningCallback parent = allocation.ownCallback();
        origin = parent != null ? parent.request.sequence : sequence;
        this.allocation = allocation;
        this.jobs = jobs;
        this.afterwards = afterwards;
        ended = new Promise<>(allocation.lease.progress(), JOBS);
        allocation.counts.addQueued(jobs.size());
        unfinished = jobs.size() + 1;
        jobs.forEach(job -> job.request = this);
        countDown();
    }

    /** Caller holds the set's lock. */
    void jobEnded() {
        allocation.pending.ended(this);
        countDown();
    }

    private void countDown() {
        if (--unfinished == 0) {
            afterwards.run();
            ended.complete(true);
        }
    }

    /** Waits for an inline call, and ignores interrupts. */
    void join() {
        Objects.requireNonNull(RunningCallback.current()).watchdog.restartTimeout();
        try (var _ = RunningCallback.beginWait(_ -> false)) {
            ended.join();
        }
        report();
    }

    /**
     * Waits, and does not report a failure. A callback that is ahead in the queue may have started the calling thread, which
     * Yonder cannot see. So this throws once such a callback has been joining some thread for {@code core.timeout}.
     */
    void awaitEnd() {
        if (ended.hasEnded()) {
            return;
        }
        Progress progress = allocation.lease.progress();
        try (var _ = RunningCallback.beginWait(blockedBy())) {
            for (int joining = 0;
                    !progress.await(
                            ended::hasEnded, allocation.timeout.toNanos() / CallbackWatchdog.SAMPLES, true, JOBS); ) {
                joining = jobs.stream().anyMatch(this::isBehindAJoin) ? joining + 1 : 0;
                if (joining > CallbackWatchdog.SAMPLES) {
                    throw new YonderException(
                            ErrorCode.WRONG_STATE,
                            "this job is queued behind a blocking callback that has waited for another thread for core.timeout ("
                                    + allocation.timeout
                                    + "); a callback must make its waiting calls on its own thread");
                }
            }
        }
    }

    /** Returns whether the job waits for a callback that is joining a thread. That cannot be the thread that queued it. */
    private boolean isBehindAJoin(RankJob job) {
        RankQueue.Hold hold = job.queue.hold;
        RunningCallback holder = hold == null ? null : hold.callback();
        return holder != null
                && !job.ended
                && holder.request.sequence < sequence
                && !holder.request.caller.equals(RunningCallback.caller())
                && holder.joinsAnotherThread();
    }

    @Override
    public Void await() {
        awaitEnd();
        return report();
    }

    @Override
    public Void await(Duration timeout) {
        try (var _ = RunningCallback.beginWait(blockedBy())) {
            ended.await(timeout);
        }
        return report();
    }

    /**
     * Returns a test for the callbacks that must return before this request can end. A blocking callback counts as blocking
     * every later call of its own set, on any rank.
     */
    Predicate<RunningCallback> blockedBy() {
        RunningCallback waiter = RunningCallback.current();
        return callback -> !ended.hasEnded()
                && (equals(callback.request)
                        || (callback.request.allocation.equals(allocation)
                                && callback.request.sequence < sequence
                                && (callback.equals(waiter) ? !callback.held.isEmpty() : hasJobOn(callback.held))));
    }

    private boolean hasJobOn(List<RankQueue> queues) {
        return jobs.stream().anyMatch(job -> !job.ended && queues.contains(job.queue));
    }

    @Override
    public Optional<YonderException> deadlock() {
        return RunningCallback.deadlock(blockedBy());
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
    @SuppressWarnings("NullAway") // Void has no other value.
    public CompletableFuture<Void> toCompletableFuture() {
        Object futureCaller = RunningCallback.caller();
        CompletableFuture<Void> future = new JobFuture<>();
        Runnable marker = () -> {
            if (ended.hasEnded()) {
                markReported(futureCaller);
            }
        };
        allocation.futureReports.add(marker);
        CompletableFuture<Boolean> source = ended.toCompletableFuture();
        var _ = source.thenRun(() -> {
            YonderException failure = markReported(futureCaller);
            if (failure == null) {
                future.complete(null);
            } else {
                future.completeExceptionally(new CompletionException(copyOf(failure)));
            }
        });
        var _ = future.whenComplete((_, _) -> {
            allocation.futureReports.remove(marker);
            source.cancel(false);
        });
        RunningCallback callback = RunningCallback.current();
        if (callback != null && deadlock().isPresent()) {
            callback.watchdog.add(future);
        }
        return future;
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private Void report() {
        YonderException first = markReported(RunningCallback.caller());
        if (first != null) {
            throw copyOf(first);
        }
        return null;
    }

    /** Marks the jobs' failures as reported to a caller, and returns that of the lowest rank. */
    private @Nullable YonderException markReported(Object reportedTo) {
        YonderException first = null;
        synchronized (allocation.lock) {
            for (RankJob job : jobs.reversed()) {
                YonderException failure = job.failure;
                if (failure != null) {
                    job.reportFailure(reportedTo);
                    first = failure;
                }
            }
        }
        return first;
    }

    /** Copies a failure, so that it has the caller's stack trace. */
    private static YonderException copyOf(YonderException failure) {
        YonderException copy = failure instanceof DpuException e
                ? new DpuException(
                        e.error(), e.detail(), e.dpu().orElse(-1), e.symbol().orElse(null))
                : Fault.of(failure).exception();
        copy.initCause(failure.getCause());
        return copy;
    }

    /** The future of the call, or a stage that depends on it. As for the request, a wait that would deadlock throws. */
    private final class JobFuture<T extends @Nullable Object> extends CompletableFuture<T> {
        @Override
        public <U> CompletableFuture<U> newIncompleteFuture() {
            return new JobFuture<>();
        }

        private RunningCallback.Wait beginWait() {
            return RunningCallback.beginWait(blockedBy().and(_ -> !this.isDone()));
        }

        @Override
        public T join() {
            try (var _ = beginWait()) {
                return super.join();
            }
        }

        @Override
        public T get() throws InterruptedException, ExecutionException {
            try (var _ = beginWait()) {
                return super.get();
            }
        }

        @Override
        public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
            try (var _ = beginWait()) {
                return super.get(timeout, unit);
            }
        }
    }
}
