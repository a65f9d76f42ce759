package dev.yonder.services.dpu;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The future of a call, or a stage that depends on it. As for the request, a wait that would deadlock throws. */
final class JobFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    private final DpuRequest request;

    JobFuture(DpuRequest request) {
        this.request = request;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new JobFuture<>(request);
    }

    private RunningCallback.Wait beginWait() {
        return RunningCallback.beginWait(request.blockedBy().and(_ -> !isDone()));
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
