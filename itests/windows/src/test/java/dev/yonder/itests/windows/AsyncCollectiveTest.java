package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INTERRUPTED;
import static dev.yonder.ErrorCode.TIMEOUT;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Signals;
import dev.yonder.harness.Trial;
import dev.yonder.harness.Trial.Overlap;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;

class AsyncCollectiveTest {
    @Scenario
    void shouldProceedWhileTheCallerComputes(Rank rank) {
        for (Buffers.Kind kind : List.of(Buffers.Kind.HEAP_BYTES, Buffers.Kind.CONFINED_ARENA)) {
            try (Buffers buffers = new Buffers(rank, kind)) {
                List<Runnable> checks = Collective.WITH_ASYNC_FORM.stream()
                        .map(collective -> collective.start(Trial.of(rank.communicator(), 3, 1_200_000)
                                .with((size, _) -> buffers.allocate(size), Overlap.APART)
                                .withAsync(rank.id() != 2)))
                        .toList();
                // Only rank 2 is in Yonder, and its blocking calls need the others' steps.
                if (rank.id() == 2) {
                    Signals.raise(rank, "computed-beside-" + kind);
                }
                Signals.await(rank, "computed-beside-" + kind);
                checks.forEach(Runnable::run);
            }
        }
    }

    @Scenario(ranks = 5)
    void shouldKeepTheirOrderAmongBlockingOnesHoweverTheyAreAwaited(Rank rank) {
        SplittableRandom shared = new SplittableRandom(Long.getLong("yonder.test.seed", 1));
        try (AnyBuffers buffers = new AnyBuffers(rank, 1)) {
            List<Runnable> checks = new ArrayList<>();
            for (int i = 0; i < 120; i++) {
                List<Collective> choice = i % 8 == 7 ? List.of(Collective.values()) : Collective.WITH_ASYNC_FORM;
                Trial trial = buffers.vary(Trial.of(rank.communicator(), i, shared.nextInt(1 << shared.nextInt(18))));
                checks.add(choice.get(shared.nextInt(choice.size()))
                        .start(trial.withAsync(trial.async() || rank.id() < 3)));
            }
            Collections.shuffle(checks, new SplittableRandom(rank.id()));
            checks.forEach(Runnable::run);
        }
    }

    @Scenario
    void shouldNotEndBeforeAllHaveEnteredAndOutliveAnInterruptedWait(Rank rank) {
        long[] sum = {0};
        if (rank.id() == 0) {
            Signals.await(rank, "gave-up-1");
            Signals.await(rank, "gave-up-2");
        }
        Request<Void> request = rank.communicator().allreduceAsync(longs(rank.id()), longs(sum), INT64, SUM);
        if (rank.id() != 0) {
            assertFalse(request.isDone());
            assertFails(TIMEOUT, () -> request.await(Duration.ofMillis(5)));
            Thread.currentThread().interrupt();
            assertFails(INTERRUPTED, request::await);
            assertTrue(Thread.interrupted());
            Signals.raise(rank, "gave-up-" + rank.id());
        }
        request.toCompletableFuture().join();
        assertEquals(3, sum[0]);
    }

    @Scenario
    void shouldCopyAConfinedSourceAtTheCallAndFillAConfinedDestinationOnItsThread(Rank rank) {
        List<Consumer<Request<Void>>> waits = List.of(
                Request::await,
                request -> Await.until("the request ends", request::isDone),
                request -> request.toCompletableFuture().join(),
                request -> Request.awaitAll(List.of(request)),
                request -> Request.awaitAny(List.of(request)));
        for (Consumer<Request<Void>> wait : waits) {
            for (int length : new int[] {8, 100_000}) {
                try (Arena arena = Arena.ofConfined()) {
                    MemorySegment destination = arena.allocate(3L * length);
                    Request<Void> request;
                    try (Arena brief = Arena.ofConfined()) {
                        MemorySegment source = brief.allocate(length).copyFrom(Bytes.random(rank.id(), length));
                        request = rank.communicator().allgatherAsync(source, destination);
                    }
                    wait.accept(request);
                    for (int from = 0; from < 3; from++) {
                        assertSameBytes(
                                Bytes.random(from, length),
                                destination.asSlice((long) from * length, length),
                                "block " + from);
                    }
                }
            }
        }
    }

    @Scenario
    void shouldFailAndHangNobodyWhenADestinationIsFreedInFlight(Rank rank) {
        for (int length : new int[] {8, 300_000}) {
            Communicator communicator = rank.communicator().duplicate();
            MemorySegment source = Bytes.zeros(length);
            if (rank.id() == 0) {
                Request<Void> request;
                try (Arena arena = Arena.ofShared()) {
                    request = communicator.allgatherAsync(source, arena.allocate(3L * length));
                    // No copy holds the arena open once the request is waiting for the others.
                    assertFails(TIMEOUT, () -> request.await(Duration.ofMillis(20)));
                }
                Signals.raise(rank, "freed-" + length);
                assertFails(CLOSED, request::await);
            } else {
                Signals.await(rank, "freed-" + length);
                // Whether it succeeds depends on how far rank 0 had got.
                Request.awaitAny(List.of(communicator.allgatherAsync(source, Bytes.zeros(3L * length))));
            }
            rank.barrier();
            assertEquals(3, communicator.shrink().allreduce(1, SUM));
        }
    }
}
