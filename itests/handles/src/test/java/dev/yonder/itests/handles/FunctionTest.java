package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.HANDLER_FAILED;
import static dev.yonder.ErrorCode.LIMIT_EXCEEDED;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Bytes.random;
import static dev.yonder.harness.Bytes.zeros;
import static dev.yonder.harness.Configuration.SHM;
import static dev.yonder.harness.Configuration.TCP;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.DataType;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.LongStream;

class FunctionTest {
    private static long ask(Handle handle, long tag) {
        return handle.withTag(tag).fetchAsync(0, Handle.ALL).await().get(JAVA_LONG, 0);
    }

    @Scenario(ranks = 2)
    void shouldPreferATagsOwnFunctionToTheAnyTagOne(Rank rank) {
        try (Registration mine = Registration.ofFunctions(rank.yonder())) {
            Functions.Binding any = mine.onAnyGet(call -> longs(1000 + call.tag()));
            Functions.Binding replaced = mine.onGet(7, _ -> longs(-7));
            Functions.Binding seven = mine.onGet(7, _ -> longs(7));
            replaced.close();
            Handle next = Handles.ofNext(rank, mine);
            assertEquals(7, ask(next, 7));
            assertEquals(1008, ask(next, 8));
            assertEquals(999, ask(next, Handle.NO_TAG));
            assertFailsSaying(
                    NOT_FOUND, "no put function for tag 7", next.withTag(7).putAsync(longs(1), 0)::await);
            rank.barrier();

            seven.close();
            mine.onGet(Handle.NO_TAG, _ -> longs(42));
            rank.barrier();
            assertEquals(1007, ask(next, 7));
            assertEquals(42, ask(next, Handle.NO_TAG));
            rank.barrier();

            any.close();
            rank.barrier();
            assertFailsSaying(NOT_FOUND, "no get function for tag 7", () -> ask(next, 7));
            rank.barrier();
        }
    }

    @Scenario
    void shouldServeTagsByFunctionsAndTheRestByMemory(Rank rank) {
        AtomicReference<Functions.Call> put = new AtomicReference<>();
        try (Registration mine = Registration.over(rank.yonder(), longs(5));
                Arena confined = Arena.ofConfined()) {
            mine.onAnyGet(call -> longs(call.origin(), call.tag(), call.offset(), call.length()));
            mine.onAnyPut((_, _) -> {
                throw new AssertionError("the tag has its own function");
            });
            mine.onPut(4, (call, data) -> {
                assertArrayEquals(new long[] {1, 2}, data.toArray(JAVA_LONG));
                put.set(call);
            });
            List<Handle> all = Handles.exchange(rank, mine);
            for (Handle handle : all) {
                assertEquals(5, ask(handle, Handle.NO_TAG));
                MemorySegment echo = confined.allocate(JAVA_LONG, 4);
                Request<Void> request = handle.withTag(3).as(DataType.INT64).getAsync(echo, 100);
                assertArrayEquals(new long[] {rank.id(), 3, 800, 32}, echo.toArray(JAVA_LONG));
                request.await();
                assertFails(OUT_OF_BOUNDS, () -> handle.withTag(3).getAsync(echo, -1));
            }
            all.get(rank.next())
                    .withTag(4)
                    .putAsync(confined.allocateFrom(JAVA_LONG, 1, 2), 77)
                    .await();
            rank.barrier();
            assertEquals(
                    new Functions.Call(
                            rank.previous(), 4, 77, 16, all.get(rank.previous()).peer()),
                    put.get());
        }
    }

    @Scenario(ranks = 2)
    void shouldFailOnlyTheRequestWhoseFunctionFails(Rank rank) {
        try (Registration mine = Registration.ofFunctions(rank.yonder())) {
            mine.onGet(0, _ -> longs(1));
            mine.onGet(1, _ -> {
                throw new IllegalStateException("no such row", new IOException("the disk is gone"));
            });
            mine.onGet(2, _ -> null);
            mine.onPut(0, (_, _) -> Thread.sleep(0, 1));
            mine.onPut(1, (_, _) -> {
                Thread.currentThread().interrupt();
                throw new StackOverflowError("too deep");
            });
            Handle next = Handles.ofNext(rank, mine);

            YonderException thrown =
                    assertFailsSaying(HANDLER_FAILED, "IllegalStateException: no such row", () -> ask(next, 1));
            assertEquals(OptionalInt.of(rank.next()), thrown.peer());
            assertFailsSaying(HANDLER_FAILED, "the disk is gone", () -> ask(next, 1));
            assertFailsSaying(NOT_FOUND, "found nothing", () -> ask(next, 2));
            assertFailsSaying(HANDLER_FAILED, "8 bytes, not 9", next.withTag(0).getAsync(zeros(9), 0)::await);
            Request<Void> failing = next.withTag(1).putAsync(longs(1), 0);
            next.withTag(0).putAsync(longs(1), 0).await();
            assertFailsSaying(HANDLER_FAILED, "too deep", failing::await);
            assertEquals(1, ask(next, 0));
            rank.barrier();
        }
    }

    @Scenario
    void shouldRunOneOriginsPutsInOrderWhateverTheirTags(Rank rank) {
        int count = 2000;
        AtomicLongArray expected = new AtomicLongArray(rank.size());
        Functions.Put inTurn = (call, data) -> {
            assertEquals(expected.get(call.origin()), longAt(data, 0));
            expected.incrementAndGet(call.origin());
        };
        try (Registration mine = Registration.ofFunctions(rank.yonder())) {
            mine.onPut(1, inTurn);
            mine.onAnyPut(inTurn);
            Handle first = Handles.exchange(rank, mine).getFirst();
            Request.awaitAll(LongStream.range(0, count)
                    .mapToObj(i -> first.withTag(i % 3).putAsync(longs(i), 0))
                    .toList());
            rank.barrier();
            for (int origin = 0; origin < rank.size(); origin++) {
                assertEquals(rank.id() == 0 ? count : 0, expected.get(origin));
            }
        }
    }

    @Scenario
    void shouldServeEverythingElseWhileFunctionsBlock(Rank rank) {
        CountDownLatch release = new CountDownLatch(1);
        try (Registration mine = Registration.over(rank.yonder(), longs(5))) {
            mine.onPut(1, (_, _) -> release.await());
            mine.onGet(1, _ -> {
                release.await();
                return longs(1);
            });
            mine.onPut(2, (_, _) -> {});
            mine.onGet(2, _ -> longs(2));
            List<Handle> all = Handles.exchange(rank, mine);
            Handle next = all.get(rank.next());
            List<Request<?>> blocked = new ArrayList<>(List.of(next.withTag(1).putAsync(longs(1), 0)));
            for (int i = 0; i < 8; i++) {
                blocked.add(next.withTag(1).fetchAsync(0, 8));
            }
            assertEquals(2, ask(next, 2));
            assertEquals(5, ask(next, Handle.NO_TAG));
            rank.barrier();
            all.get(rank.previous()).withTag(2).putAsync(longs(1), 0).await();
            assertFalse(blocked.stream().anyMatch(Request::isDone));
            rank.barrier();
            release.countDown();
            Request.awaitAll(blocked);
            rank.barrier();
        }
    }

    @Scenario
    void shouldLetFunctionsCallRoundTheRingAndBackIntoTheirOwnHandle(Rank rank) {
        try (Registration mine = Registration.ofFunctions(rank.yonder())) {
            Handle next = Handles.ofNext(rank, mine);
            mine.onAnyGet(call -> longs(call.tag() == 0 ? 0 : rank.id() + ask(next, call.tag() - 1)));
            rank.barrier();
            assertEquals(3 * (0 + 1 + 2), ask(next, 9));
            rank.barrier();
        }
    }

    @Scenario(ranks = 2)
    void shouldCarryTheLargestPayloadAndRefuseOneByteMore(Rank rank) {
        AtomicReference<MemorySegment> stored = new AtomicReference<>();
        try (Registration mine = Registration.ofFunctions(rank.yonder())) {
            mine.onAnyPut((_, data) -> stored.set(data));
            mine.onAnyGet(_ -> stored.get());
            mine.onGet(1, _ -> zeros(Functions.MAX_BYTES + 1));
            Handle next = Handles.ofNext(rank, mine);
            if (rank.id() == 0) {
                MemorySegment tooLong = random(1, Functions.MAX_BYTES + 1);
                MemorySegment longest = tooLong.asSlice(1);
                assertFails(LIMIT_EXCEEDED, () -> next.putAsync(tooLong, 0));
                assertFails(LIMIT_EXCEEDED, () -> next.getAsync(tooLong, 0));
                assertFailsSaying(HANDLER_FAILED, "past the limit", () -> ask(next, 1));
                next.putAsync(longest, 0).await();
                assertSameBytes(longest, next.fetchAsync(0, Handle.ALL).await(), "the payload");
            }
            rank.barrier();
        }
    }

    @Scenario(ranks = 2, on = TCP)
    void shouldRefusePutsPastTheQueuesBytes(Rank rank) {
        fillPutQueue(rank, 4 << 20, 32);
    }

    @Scenario(ranks = 2, on = SHM)
    void shouldRefusePutsPastTheQueuesLength(Rank rank) {
        fillPutQueue(rank, 1, 65_536);
    }

    private static void fillPutQueue(Rank rank, long length, int room) {
        CountDownLatch entered = new CountDownLatch(1);
        CountDownLatch release = new CountDownLatch(1);
        AtomicLong served = new AtomicLong();
        try (Registration mine = Registration.ofFunctions(rank.yonder())) {
            mine.onAnyPut((_, _) -> {
                entered.countDown();
                release.await();
                served.incrementAndGet();
            });
            mine.onAnyGet(call -> {
                entered.await();
                if (call.tag() == 1) {
                    release.countDown();
                }
                return longs(0);
            });
            Handle next = Handles.ofNext(rank, mine);
            if (rank.id() == 0) {
                MemorySegment data = zeros(length);
                List<Request<Void>> accepted = new ArrayList<>(List.of(next.putAsync(data, 0)));
                ask(next, 0);
                for (int i = 0; i < room; i++) {
                    accepted.add(next.putAsync(data, 0));
                }
                assertFails(LIMIT_EXCEEDED, next.putAsync(data, 0)::await);
                ask(next, 1);
                Request.awaitAll(accepted);
                next.putAsync(data, 0).await();
            }
            rank.barrier();
            assertEquals(rank.id() == 0 ? 0 : room + 2, served.get());
        }
    }
}
