package dev.yonder.services.dpu;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The future of a call, or a stage that follows from it. A wait for it is refused where one for the request would be. */
final class JobFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    private final DpuRequest work;

    JobFuture(DpuRequest work) {
        this.work = work;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new JobFuture<>(work);
    }

    private RunningCallback.Wait beginWait() {
        return RunningCallback.beginWait(work.heldUpBy().and(_ -> !isDone()));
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
