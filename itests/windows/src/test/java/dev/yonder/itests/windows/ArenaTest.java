package dev.yonder.itests.windows;

import static dev.yonder.DataType.UINT8;
import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.WRONG_EPOCH;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Memory that goes away under an operation may fail that operation, and harms nothing else. */
class ArenaTest {
    private static final int SIZE = 4 << 20;

    @Scenario
    void shouldWaitForOperationsWhenYondersArenaCloses(Rank rank) {
        MemorySegment data = Bytes.random(1, SIZE);
        try (Window window = Window.allocate(rank.communicator(), 2L * SIZE)) {
            window.fence();
            List<Request<Void>> requests = new ArrayList<>();
            MemorySegment source;
            try (Arena arena = rank.yonder().newArena()) {
                MemorySegment destination = arena.allocate(SIZE, 4096);
                assertEquals(0, destination.address() % 4096);
                assertZero(destination, "new memory");
                source = arena.allocate(SIZE).copyFrom(data);
                window.put(source, rank.next(), 0);
                requests.add(window.putAsync(source, rank.previous(), SIZE));
                requests.add(window.getAsync(destination, rank.next(), 0));
            }
            assertFalse(source.scope().isAlive());
            Request.awaitAll(requests);
            window.fence();
            assertSameBytes(data, window.memory().asSlice(0, SIZE), "the put");
            assertSameBytes(data, window.memory().asSlice(SIZE), "the put with a request");
        }
    }

    @Scenario
    void shouldEndEachOperationWhenAPlainArenaClosesUnderIt(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), SIZE + 8);
                Epoch _ = window.lockAll()) {
            for (long round = 0; round < 6; round++) {
                Arena arena = Arena.ofShared();
                MemorySegment buffer = arena.allocate(SIZE).fill((byte) 1);
                Request<Void> request =
                        switch ((int) round % 3) {
                            case 0 -> window.putAsync(buffer, rank.next(), 0);
                            case 1 -> window.getAsync(buffer, rank.next(), 0);
                            default -> window.accumulateAsync(buffer, UINT8, ReduceOp.MAX, rank.next(), 0);
                        };
                arena.close();
                assertSucceedsOrFindsItClosed(request::await);
                assertEquals(round, window.fetchAndAdd(rank.next(), SIZE, 1), "the route goes on");
            }
            rank.barrier();
            byte[] bytes = window.memory().asSlice(0, SIZE).toArray(JAVA_BYTE);
            assertTrue(IntStream.range(0, SIZE).allMatch(i -> (bytes[i] & ~1) == 0), "bytes that nobody sent");
        }
    }

    private static void assertSucceedsOrFindsItClosed(Runnable operation) {
        try {
            operation.run();
        } catch (YonderException e) {
            assertEquals(CLOSED, e.code(), e::toString);
        }
    }

    @Scenario
    void shouldFailTheOriginWhenTheMemoryUnderAWindowIsClosed(Rank rank) {
        Arena arena = Arena.ofShared();
        try (Window doomed = Window.over(rank.communicator(), arena.allocate(SIZE, 8));
                Window healthy = Window.allocate(rank.communicator(), 8);
                Epoch losing = doomed.lockAll();
                Epoch _ = healthy.lockAll()) {
            rank.barrier();
            arena.close();
            rank.barrier();
            for (int size : new int[] {8, SIZE}) {
                assertFails(
                        CLOSED,
                        () -> doomed.putAsync(Bytes.zeros(size), rank.next(), 0).await());
                assertFails(
                        CLOSED,
                        () -> doomed.getAsync(Bytes.zeros(size), rank.next(), 0).await());
            }
            assertFails(CLOSED, () -> doomed.fetchAndAdd(rank.next(), 0, 1));
            // A failure that went to a request does not come again, and one without a request comes at the flush and
            // the end.
            doomed.flush(rank.next());
            doomed.put(longs(1), rank.next(), 0);
            healthy.flush(rank.next());
            assertFails(CLOSED, () -> doomed.flush(rank.next()));
            assertFails(CLOSED, losing::close);
            assertEquals(0, healthy.fetchAndAdd(rank.next(), 0, 1));
        }
    }

    @Scenario
    void shouldSurviveClosingAWindowUnderItsOwnThreads(Rank rank) {
        MemorySegment data = Bytes.random(2, 100_000);
        for (int round = 0; round < 5; round++) {
            Window window = Window.allocate(rank.communicator(), data.byteSize());
            window.lockAll();
            AtomicInteger done = new AtomicInteger();
            Task user = Task.start(() -> {
                YonderException end = assertThrows(YonderException.class, () -> {
                    while (true) {
                        window.put(data, rank.next(), 0);
                        window.fetchAndAdd(rank.previous(), 0, 1);
                        window.getAsync(Bytes.zeros(8), rank.next(), 0).await();
                        done.incrementAndGet();
                    }
                });
                assertTrue(end.code() == CLOSED || end.code() == WRONG_EPOCH, end::toString);
            });
            Await.until("the thread is at work", () -> done.get() > 3 || user.isDone());
            window.close();
            user.join();
        }
    }
}
