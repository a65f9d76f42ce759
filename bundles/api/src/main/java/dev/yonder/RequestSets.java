package dev.yonder;

import dev.yonder.internal.WatchedRequest;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Waits for several requests. */
final class RequestSets {
    private static final long POLL_NS = 200_000;

    private RequestSets() {}

    static void awaitAll(Collection<? extends Request<?>> requests, long timeoutNs) {
        long startNs = System.nanoTime();
        YonderException first = null;
        for (Request<?> request : requests) {
            try {
                if (timeoutNs == Long.MAX_VALUE) {
                    request.await();
                } else {
                    request.await(Duration.ofNanos(Math.max(0, timeoutNs) - (System.nanoTime() - startNs)));
                }
            } catch (YonderException e) {
                if (!request.isDone()) {
                    throw e;
                }
                YonderException failure = failureOf(request);
                first = first == null ? failure : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    /** Reads an ended request's outcome again, since it may have succeeded just after the wait for it timed out. */
    private static @Nullable YonderException failureOf(Request<?> ended) {
        try {
            ended.await();
            return null;
        } catch (YonderException e) {
            return e;
        }
    }

    static int awaitAny(List<? extends Request<?>> requests, long timeoutNs) {
        if (requests.isEmpty()) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "awaitAny needs at least one request");
        }
        long startNs = System.nanoTime();
        while (true) {
            for (int i = 0; i < requests.size(); i++) {
                if (requests.get(i).isDone()) {
                    return i;
                }
            }
            long waitedNs = System.nanoTime() - startNs;
            if (waitedNs >= timeoutNs) {
                throw new YonderException(
                        ErrorCode.TIMEOUT,
                        "none of " + requests.size() + " requests ended within " + Duration.ofNanos(timeoutNs));
            }
            if (waitedNs < POLL_NS) {
                Thread.yield();
            } else {
                blockForAny(requests, timeoutNs - waitedNs);
            }
        }
    }

    private static void blockForAny(List<? extends Request<?>> requests, long timeoutNs) {
        List<YonderException> deadlocks = requests.stream()
                .map(request -> request instanceof WatchedRequest watched
                        ? watched.deadlock()
                        : Optional.<YonderException>empty())
                .flatMap(Optional::stream)
                .toList();
        if (deadlocks.size() == requests.size()) {
            throw deadlocks.getFirst();
        }
        CompletableFuture<?>[] futures = requests.stream()
                .map(request ->
                        request instanceof WatchedRequest watched ? watched.whenEnded() : request.toCompletableFuture())
                .toArray(CompletableFuture<?>[]::new);
        try {
            CompletableFuture.anyOf(futures).get(timeoutNs, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new YonderException(
                    ErrorCode.INTERRUPTED, "interrupted while waiting for any of " + requests.size() + " requests");
        } catch (ExecutionException | TimeoutException _) {
            // The caller's next scan finds the failed request, or the deadline.
        } finally {
            for (CompletableFuture<?> future : futures) {
                future.cancel(false);
            }
        }
    }
}
