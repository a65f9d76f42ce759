package dev.yonder;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Waits for several requests. */
final class RequestSets {
    private static final long POLL_NS = 200_000;

    private RequestSets() {}

    static void awaitAll(Collection<? extends Request<?>> requests) {
        YonderException first = null;
        for (Request<?> request : requests) {
            try {
                request.await();
            } catch (YonderException e) {
                if (!request.isDone()) {
                    throw e;
                }
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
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
        CompletableFuture<?>[] futures =
                requests.stream().map(Request::toCompletableFuture).toArray(CompletableFuture<?>[]::new);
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
