package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.IN_USE;
import static dev.yonder.ErrorCode.LIMIT_EXCEEDED;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Peer;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Functions;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Notice;
import dev.yonder.handle.PutChannel;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Task;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What a member of another job does with a handle's bytes. */
@ParameterizedClass
@EnumSource(Route.class)
class OutsiderTest {
    private static final long BYTES = 3 << 20;

    private final Route route;
    private final Yonder owner = Route.owner();

    OutsiderTest(Route route) {
        this.route = route;
    }

    private List<Registration> eachKindOfMemory() {
        return List.of(
                Registration.allocate(owner, BYTES),
                Registration.over(owner, Arena.ofAuto().allocate(BYTES, 8)),
                Registration.over(owner, Bytes.zeros(BYTES)));
    }

    private static Notice next(Registration registration) {
        return registration.awaitNotice(Await.DEADLINE).orElseThrow();
    }

    @Test
    void shouldPutAndGetWithEveryKindOfBuffer() {
        for (Registration each : eachKindOfMemory()) {
            try (each;
                    Arena confined = Arena.ofConfined();
                    Arena owned = route.origin().newArena()) {
                assertZero(each.memory(), "new memory");
                Handle handle = route.reach(each);
                for (long length : List.of(0L, 1L, 4096L, 70_001L, BYTES - 3)) {
                    for (MemorySegment buffer :
                            List.of(Bytes.zeros(length), confined.allocate(length), owned.allocate(length))) {
                        MemorySegment data = Bytes.random(buffer.address() + length, length);
                        handle.putAsync(buffer.copyFrom(data), 3).await();
                        assertSameBytes(data, each.memory().asSlice(3, length), "after a put");
                        handle.getAsync(buffer.fill((byte) 0), 3).await();
                        assertSameBytes(data, buffer, "after a get");
                    }
                }
                assertFails(OUT_OF_BOUNDS, () -> handle.getAsync(Bytes.zeros(4), BYTES - 3));
            }
        }
    }

    @Test
    void shouldKnowEachOtherAsOutsiders() {
        try (Registration asked = Registration.ofFunctions(owner)) {
            AtomicReference<Functions.Call> call = new AtomicReference<>();
            asked.onAnyPut((made, _) -> call.set(made));
            Handle handle = route.reach(asked);
            handle.putAsync(Bytes.zeros(1), 0).await();

            assertEquals(-1, handle.owner());
            assertEquals(owner.self(), handle.peer());
            assertEquals(OptionalInt.empty(), handle.peer().rank());
            assertEquals(OptionalInt.of(0), asked.handle().peer().rank());
            assertEquals(-1, call.get().origin());
            assertEquals(route.origin().self().id(), call.get().peer().id());
            assertEquals(route.transport, call.get().peer().transport());
            assertEquals(asked.handle(), handle);
        }
    }

    @Test
    void shouldApplyEveryAtomicToBothWidths() {
        for (Registration each : List.of(
                Registration.allocate(owner, 16),
                Registration.over(owner, Arena.ofAuto().allocate(16, 8)))) {
            try (each) {
                Handle handle = route.reach(each);
                for (DataType type : List.of(DataType.INT32, DataType.UINT32, DataType.INT64, DataType.UINT64)) {
                    each.memory().fill((byte) 0);
                    long minusOne = type == DataType.UINT32 ? 0xffff_ffffL : -1;
                    assertEquals(
                            0,
                            handle.fetchIntegerAsync(AtomicOp.SUBTRACT, type, 0, 1)
                                    .await());
                    assertEquals(
                            minusOne,
                            handle.fetchIntegerAsync(AtomicOp.ADD, type, 0, 13).await());
                    assertEquals(
                            12,
                            handle.fetchIntegerAsync(AtomicOp.AND, type, 0, 6).await());
                    assertEquals(
                            4, handle.fetchIntegerAsync(AtomicOp.OR, type, 0, 3).await());
                    assertEquals(
                            7,
                            handle.fetchIntegerAsync(AtomicOp.XOR, type, 0, 2).await());
                    assertEquals(
                            5,
                            handle.fetchIntegerAsync(AtomicOp.SWAP, type, 0, -1).await());
                    assertEquals(
                            minusOne,
                            handle.compareAndSwapIntegerAsync(type, 0, 1, 2).await());
                    assertEquals(
                            minusOne,
                            handle.compareAndSwapIntegerAsync(type, 0, -1, 9).await());
                    assertSameBytes(Bytes.longs(9, 0), each.memory(), type.name());
                }
                Handle words = handle.as(DataType.INT64);
                assertEquals(0, words.fetchAndAdd(1, 40));
                assertEquals(40, words.compareAndSwap(1, 40, 41));
                assertEquals(41, longAt(each.memory(), 8));
            }
        }
    }

    @Test
    void shouldRefuseAtomicsThatTheCpuLacks() {
        MemorySegment words = Arena.ofAuto().allocate(24, 8);
        try (Registration heap = Registration.over(owner, Bytes.longs(0));
                Registration shifted = Registration.over(owner, words.asSlice(4));
                Registration readOnly = Registration.over(owner, words.asReadOnly());
                Registration mapped = Registration.allocate(owner, 16)) {
            Handle handle = route.reach(mapped);
            assertFailsSaying(
                    UNSUPPORTED, "heap memory", () -> route.reach(heap).fetchAndAdd(0, 1));
            assertFailsSaying(UNSUPPORTED, "functions", () -> handle.withTag(1).fetchAndAdd(0, 1));
            assertFailsSaying(
                    INVALID_ARGUMENT,
                    "multiple of 8",
                    () -> route.reach(shifted).fetchAndAdd(0, 1));
            assertFailsSaying(
                    INVALID_ARGUMENT, "read-only", () -> route.reach(readOnly).fetchAndAdd(0, 1));
            assertFailsSaying(INVALID_ARGUMENT, "multiple of 8", () -> handle.fetchAndAdd(4, 1));
            assertFails(OUT_OF_BOUNDS, () -> handle.fetchAndAdd(16, 1));
            assertFailsSaying(
                    INVALID_ARGUMENT, "INT16", () -> handle.fetchIntegerAsync(AtomicOp.ADD, DataType.INT16, 0, 1));
            assertFailsSaying(
                    INVALID_ARGUMENT, "FLOAT64", () -> handle.fetchIntegerAsync(AtomicOp.ADD, DataType.FLOAT64, 0, 1));
            assertFails(
                    INVALID_ARGUMENT, () -> handle.fetchIntegerAsync(AtomicOp.COMPARE_AND_SWAP, DataType.INT64, 0, 1));
            assertZero(words, "the memory");
            assertZero(mapped.memory(), "the memory");
        }
    }

    @Test
    void shouldFollowEachKindOfRequestWithOneNotice() {
        Pieces pieces = Pieces.listed(new long[] {0, 8}, new long[] {100, 20}, new long[] {8, 8});
        Peer origin = route.origin().self();
        try (Registration log = Registration.allocate(owner, 4096)) {
            log.onAnyGet(_ -> Bytes.zeros(5));
            log.onAnyPut((_, _) -> {});
            Handle handle = route.reach(log);

            handle.withNotice(1).putAsync(Bytes.longs(7), 16).await();
            handle.withNotice(2).getAsync(Bytes.zeros(3), 17).await();
            handle.withNotice(3).putAsync(Bytes.longs(1, 2), pieces, 1000).await();
            assertEquals(7, handle.withNotice(4).fetchAndAdd(16, 1));
            handle.withNotice(5).as(DataType.INT64).fetchAsync(2, 2).await();
            handle.withNotice(6).putAsync(MemorySegment.NULL, 9).await();
            handle.withNotice(7).withTag(1).fetchAsync(11, Handle.ALL).await();
            handle.withTag(1).withNotice(8).putAsync(Bytes.zeros(2), 12).await();
            try (PutChannel channel = handle.withNotice(-9).openPutChannel()) {
                channel.put(Bytes.zeros(4), 40);
            }
            handle.putAsync(Bytes.longs(1), 0).await();

            long[][] expected = {
                {1, 16, 8},
                {2, 17, 3},
                {3, 1000, 108},
                {4, 16, 8},
                {5, 16, 16},
                {6, 9, 0},
                {7, 11, 5},
                {8, 12, 2},
                {-9, 40, 4}
            };
            for (long[] notice : expected) {
                assertEquals(
                        Optional.of(new Notice(origin, notice[0], notice[1], notice[2])),
                        log.awaitNotice(Duration.ZERO));
            }
            assertEquals(Optional.empty(), log.awaitNotice(Duration.ofMillis(1)));
        }
    }

    @Test
    void shouldSendNoNoticeOfARequestThatFailed() {
        Arena arena = Arena.ofShared();
        try (Registration log = Registration.over(owner, arena.allocate(64, 8))) {
            Handle handle = route.reach(log).withNotice(1);
            arena.close();

            assertFails(CLOSED, () -> handle.putAsync(Bytes.zeros(8), 0).await());
            assertFails(CLOSED, () -> handle.getAsync(Bytes.zeros(8), 0).await());
            assertFails(CLOSED, () -> handle.fetchAndAdd(0, 1));
            assertFails(NOT_FOUND, () -> handle.withTag(3).fetchAsync(0, 1).await());
            assertEquals(Optional.empty(), log.awaitNotice(Duration.ZERO));
        }
    }

    @Test
    void shouldLetNoNoticePrecedeItsData() {
        int slots = 64;
        long length = 40_000;
        for (Registration each : eachKindOfMemory()) {
            try (each) {
                Handle handle = route.reach(each);
                List<MemorySegment> fetched =
                        Stream.generate(() -> Bytes.zeros(length)).limit(slots).toList();
                Task origin = Task.start(() -> {
                    Request.awaitAll(IntStream.range(0, slots)
                            .mapToObj(
                                    slot -> handle.withNotice(slot).putAsync(Bytes.random(slot, length), slot * length))
                            .toList());
                    Request.awaitAll(IntStream.range(0, slots)
                            .mapToObj(slot -> handle.withNotice(slot).getAsync(fetched.get(slot), slot * length))
                            .toList());
                });
                for (int i = 0; i < 2 * slots; i++) {
                    Notice notice = next(each);
                    assertEquals(i % slots, notice.value());
                    MemorySegment arrived = i < slots
                            ? each.memory().asSlice(notice.offset(), notice.length())
                            : fetched.get(i % slots);
                    assertSameBytes(Bytes.random(i % slots, length), arrived, "at notice " + i);
                }
                origin.join();
            }
        }
    }

    @Test
    void shouldLetNoBareNoticeOvertakeAnEarlierOne() throws InterruptedException {
        AtomicBoolean done = new AtomicBoolean();
        // Registering takes the origin's progress lock, and sends nothing.
        Thread rival = Thread.ofPlatform().start(() -> {
            while (!done.get()) {
                Registration.over(route.origin(), Bytes.zeros(8)).close();
            }
        });
        try (Registration log = Registration.allocate(Route.owner(), 8)) {
            Handle handle = route.reach(log);
            for (long i = 0; i < 4000; i += 2) {
                Request<Void> data = handle.withNotice(i).putAsync(Bytes.longs(i), 0);
                handle.withNotice(i + 1).putAsync(MemorySegment.NULL, 0).await();
                data.await();
                assertEquals(
                        List.of(i, i + 1), List.of(next(log).value(), next(log).value()));
            }
        } finally {
            done.set(true);
            rival.join();
        }
    }

    @Test
    void shouldMoveTheDataButRefuseANoticePastTheLimit() {
        Registration log = Registration.allocate(owner, 8);
        Handle handle = route.reach(log).withNotice(0);
        try (PutChannel channel = handle.openPutChannel()) {
            for (int i = 0; i < 65_536; i++) {
                channel.put(Bytes.longs(1), 0);
            }
        }
        assertFailsSaying(
                LIMIT_EXCEEDED,
                "65536 untaken",
                () -> handle.putAsync(Bytes.longs(2), 0).await());
        assertEquals(2, longAt(log.memory(), 0));
        next(log);
        handle.putAsync(Bytes.longs(3), 0).await();

        log.close();
        for (int i = 0; i < 65_536; i++) {
            next(log);
        }
        assertFails(CLOSED, () -> log.awaitNotice(Await.DEADLINE));
    }

    @Test
    void shouldEndAWaitForANoticeWhenTheRegistrationCloses() {
        Registration log = Registration.ofFunctions(owner);
        Task waiter = Task.start(() -> assertFails(CLOSED, () -> log.awaitNotice(Duration.ofDays(1))))
                .awaitParked();
        log.close();
        waiter.join();
        assertFails(
                NOT_FOUND,
                () -> route.reach(log)
                        .withNotice(1)
                        .putAsync(MemorySegment.NULL, 0)
                        .await());
    }

    @Test
    void shouldReportAMissAndKeepAFunctionsCode() {
        try (Registration cache = Registration.ofFunctions(owner)) {
            Map<Long, ByteBuffer> rows = new ConcurrentHashMap<>();
            cache.onAnyPut((call, data) -> {
                if (rows.putIfAbsent(call.tag(), data.asByteBuffer()) != null) {
                    throw new YonderException(IN_USE, "row " + call.tag() + " is there");
                }
            });
            cache.onAnyGet(call -> rows.containsKey(call.tag()) ? MemorySegment.ofBuffer(rows.get(call.tag())) : null);
            Handle row = route.reach(cache).withTag(5);

            assertFailsSaying(
                    NOT_FOUND,
                    "found nothing",
                    () -> row.fetchAsync(0, Handle.ALL).await());
            row.putAsync(Bytes.longs(77), 0).await();
            assertFailsSaying(
                    IN_USE,
                    "row 5 is there",
                    () -> row.putAsync(Bytes.longs(78), 0).await());
            MemorySegment fetched = row.fetchAsync(0, Handle.ALL).await();
            assertEquals(77, fetched.get(JAVA_LONG, 0));
            assertEquals(
                    77, fetched.asByteBuffer().order(ByteOrder.nativeOrder()).getLong());
            assertFailsSaying(UNSUPPORTED, "only functions", cache::memory);
        }
    }

    @Test
    void shouldRefuseEveryUseOfClosedMemoryAndGiveItsPagesBack() throws IOException {
        long sharedBefore = Handles.sharedBytes();
        Registration block = Registration.allocate(owner, 64 << 20);
        Handle handle = route.reach(block);
        GetChannel channel = handle.openGetChannel();
        handle.fetchAsync(0, Handle.ALL).await();
        assertTrue(Handles.sharedBytes() > sharedBefore + (32 << 20) || route == Route.TCP);

        block.close();
        assertTrue(Handles.sharedBytes() < sharedBefore + (16 << 20), "a mapper keeps no page");
        assertFalse(block.memory().scope().isAlive());
        assertFailsSaying(
                NOT_FOUND,
                owner.self().id().toString(),
                () -> handle.getAsync(Bytes.zeros(8), 0).await());
        assertFails(NOT_FOUND, () -> handle.putAsync(Bytes.zeros(8), 0).await());
        assertFails(NOT_FOUND, () -> handle.fetchAndAdd(0, 1));
        channel.get(Bytes.zeros(8), 0);
        assertFails(NOT_FOUND, channel::close);
    }
}
