package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.INTERRUPTED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.TIMEOUT;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Configuration.SHM;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.AtomicOp;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;

class RequestTest {
    private final YonderException failure = new YonderException(ErrorCode.NOT_FOUND, "first", 2);

    @Scenario(ranks = 1, on = SHM)
    void shouldEndAProgramsRequestOnce(Rank rank) {
        CompletableRequest<String> completed = rank.yonder().newRequest();
        assertFalse(completed.isDone());
        Task waiter = Task.start(() -> assertEquals("value", completed.await())).awaitParked();
        assertTrue(completed.complete("value"));
        assertFalse(completed.complete("other") || completed.fail(failure));
        waiter.join();
        assertEquals("value", completed.await(Duration.ZERO));
        assertEquals("value", completed.toCompletableFuture().join());

        CompletableRequest<String> failed = rank.yonder().newRequest();
        assertTrue(failed.fail(failure));
        assertFalse(failed.complete("late"));
        assertTrue(failed.isDone());
        assertEquals(
                OptionalInt.of(2),
                assertFails(ErrorCode.NOT_FOUND, failed::await).peer());
        Throwable cause = assertThrows(CompletionException.class, failed.toCompletableFuture()::join)
                .getCause();
        assertEquals(
                ErrorCode.NOT_FOUND,
                assertInstanceOf(YonderException.class, cause).code());
    }

    @Scenario(ranks = 1, on = SHM)
    void shouldGoOnAfterATimeoutAnInterruptOrACancelledFuture(Rank rank) {
        CompletableRequest<Integer> request = rank.yonder().newRequest();
        assertFails(TIMEOUT, () -> request.await(Duration.ZERO));
        assertFails(TIMEOUT, () -> request.await(Duration.ofMillis(5)));
        assertFails(TIMEOUT, () -> request.await(Duration.ofSeconds(Long.MIN_VALUE)));
        Task waiter = Task.start(() -> {
            assertFails(INTERRUPTED, () -> request.await(Duration.ofSeconds(Long.MAX_VALUE)));
            assertTrue(Thread.interrupted());
        });
        waiter.awaitParked().thread().interrupt();
        waiter.join();
        assertTrue(request.toCompletableFuture().cancel(true));
        assertFalse(request.isDone());
        assertTrue(request.complete(3));
        assertEquals(3, request.await());
        assertEquals(3, request.toCompletableFuture().join());
    }

    @Scenario
    void shouldWaitForAllAndThenThrowTheFirstFailure(Rank rank) {
        MemorySegment fetched = Bytes.random(1, 1 << 20);
        try (Window window = Window.allocate(rank.communicator(), fetched.byteSize());
                Epoch _ = window.lockAll()) {
            CompletableRequest<String> first = rank.yonder().newRequest();
            CompletableRequest<String> second = rank.yonder().newRequest();
            second.fail(new YonderException(TIMEOUT, "second"));
            first.fail(failure);
            Request<Void> get = window.getAsync(fetched, rank.next(), 0);
            assertFails(ErrorCode.NOT_FOUND, () -> Request.awaitAll(List.of(first, second, get)));
            assertZero(fetched, "the get");
        }
    }

    @Scenario
    void shouldWaitForAnyOfYondersAndTheProgramsRequests(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lockAll()) {
            CompletableRequest<String> own = rank.yonder().newRequest();
            CompletableRequest<String> never = rank.yonder().newRequest();
            assertEquals(1, Request.awaitAny(List.of(own, window.putAsync(longs(1), rank.next(), 0))));
            assertFails(TIMEOUT, () -> Request.awaitAny(List.of(never, own), Duration.ofMillis(5)));
            assertFails(INVALID_ARGUMENT, () -> Request.awaitAny(List.of()));
            Task waiter = Task.start(() -> assertEquals(1, Request.awaitAny(List.of(never, own))))
                    .awaitParked();
            own.fail(failure);
            waiter.join();
        }
    }

    @Scenario
    void shouldEndRequestsThatAreOnlyPolledOrOnlyChained(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lockAll()) {
            Request<Long> polled = window.fetchIntegerAsync(AtomicOp.ADD, INT64, rank.next(), 0, 5);
            Await.until("the request is done", polled::isDone);
            assertEquals(0, polled.await(Duration.ZERO));
            assertEquals(
                    5,
                    window.fetchIntegerAsync(AtomicOp.ADD, INT64, rank.next(), 0, 1)
                            .toCompletableFuture()
                            .join());
        }
    }

    @Scenario
    void shouldLetStagesBlockThrowAndCallYonderWithoutStallingProgress(Rank rank) {
        int target = rank.next();
        MemorySegment bulk = Bytes.zeros(2 << 20);
        CompletableFuture<Long> release = new CompletableFuture<>();
        AtomicInteger entered = new AtomicInteger();
        Thread caller = Thread.currentThread();
        try (Window window = Window.allocate(rank.communicator(), 8 + bulk.byteSize());
                Epoch _ = window.lockAll()) {
            List<CompletableFuture<Long>> stages = new ArrayList<>();
            for (int i = 0; i < 8; i++) {
                AtomicBoolean chaining = new AtomicBoolean(true);
                stages.add(window.putAsync(bulk, target, 8)
                        .toCompletableFuture()
                        .thenApply(_ -> {
                            entered.incrementAndGet();
                            // A stage added to a future that has ended runs in thenApply itself, and must not block
                            // there.
                            boolean inline =
                                    chaining.get() && Thread.currentThread().equals(caller);
                            return window.fetchAndAdd(target, 0, inline ? 1 : release.join());
                        }));
                chaining.set(false);
            }
            CompletableFuture<?> thrower = window.putAsync(bulk, target, 8)
                    .toCompletableFuture()
                    .thenRun(() -> {
                        throw new IllegalStateException("from a stage");
                    });
            window.flush(target);
            Await.until("every stage runs", () -> entered.get() == 8);
            rank.barrier();
            release.complete(1L);
            assertArrayEquals(
                    LongStream.range(0, 8).toArray(),
                    stages.stream().mapToLong(CompletableFuture::join).sorted().toArray());
            assertInstanceOf(
                    IllegalStateException.class,
                    assertThrows(CompletionException.class, thrower::join).getCause());
        }
    }
}
