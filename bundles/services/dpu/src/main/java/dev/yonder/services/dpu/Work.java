package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Promise;
import dev.yonder.dpu.DpuException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The steps of one call, as a request. Whoever learns of their failure from it lets their queues take jobs again. */
final class Work implements Request<Void> {
    /** Its place in the one order of the set's queued calls, from 1; 0 if it runs at once. */
    final long place;

    private final Allocation allocation;
    private final List<? extends Step> steps;
    private final Runnable afterwards;
    private final Promise<Boolean> ended;
    private int unfinished;

    Work(Allocation allocation, long place, List<? extends Step> steps, Runnable afterwards) {
        this.place = place;
        this.allocation = allocation;
        this.steps = steps;
        this.afterwards = afterwards;
        ended = new Promise<>(allocation.lease.parts().engine());
        unfinished = steps.size() + 1;
        steps.forEach(step -> step.joinWork(this));
        stepEnded();
    }

    /** Under the set's lock. */
    void stepEnded() {
        if (--unfinished == 0) {
            afterwards.run();
            ended.complete(true);
        }
    }

    /** Waits, interrupt or not. */
    void join() {
        ended.join();
        report();
    }

    /** Waits, and leaves a failure unreported. */
    void awaitEnd() {
        refuseDeadlock();
        ended.await();
    }

    @Override
    public Void await() {
        awaitEnd();
        return report();
    }

    @Override
    public Void await(Duration timeout) {
        refuseDeadlock();
        ended.await(timeout);
        return report();
    }

    /** Only a call that was queued before a callback is sure not to be waiting for it, on whichever rank. */
    private void refuseDeadlock() {
        synchronized (allocation.lock) {
            if (unfinished > 0
                    && allocation.queues.stream().anyMatch(queue -> queue.isHeldByCaller() && queue.place() <= place)) {
                throw new YonderException(
                        ErrorCode.WRONG_STATE,
                        "a blocking callback cannot wait for itself, or for a job of its set that was queued after it");
            }
        }
    }

    @Override
    public boolean isDone() {
        return ended.isDone();
    }

    @Override
    public CompletableFuture<Void> toCompletableFuture() {
        CompletableFuture<Boolean> source = ended.toCompletableFuture();
        CompletableFuture<Void> future = source.thenApply(_ -> report());
        var _ = future.whenComplete((_, _) -> source.cancel(false));
        return future;
    }

    /** Throws the failure of the lowest rank that has one, made anew for the caller's stack trace. */
    @SuppressWarnings("NullAway") // Void has no other value.
    private Void report() {
        YonderException first = null;
        synchronized (allocation.lock) {
            for (Step step : steps.reversed()) {
                YonderException failure = step.failure();
                if (failure != null) {
                    step.reportFailure();
                    first = failure;
                }
            }
        }
        if (first == null) {
            return null;
        }
        YonderException thrown = first instanceof DpuException device
                ? new DpuException(
                        device.error(),
                        device.detail(),
                        device.dpu().orElse(-1),
                        device.symbol().orElse(null))
                : new YonderException(
                        first.code(),
                        String.valueOf(first.getMessage()),
                        first.peer().orElse(-1));
        thrown.initCause(first.getCause());
        throw thrown;
    }
}
