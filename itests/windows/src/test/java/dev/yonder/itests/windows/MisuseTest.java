package dev.yonder.itests.windows;

import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.WRONG_EPOCH;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Configuration.SHM;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.SHARED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.AtomicOp;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.YonderException;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A refused call throws at once, changes nothing and leaves the window usable. */
class MisuseTest {
    private static final int SIZE = 64;

    /** An operation on eight bytes. */
    private interface Call {
        void make(Window window, int target, long offset);
    }

    private static final Pieces HALVES = Pieces.strided(2, 4, 4, 4);
    private static final List<Call> TRANSFERS = List.of(
            (window, target, offset) -> window.put(longs(1), target, offset),
            (window, target, offset) -> window.putAsync(longs(1), target, offset),
            (window, target, offset) -> window.put(longs(1), HALVES, target, offset),
            (window, target, offset) -> window.putAsync(longs(1), HALVES, target, offset),
            (window, target, offset) -> window.putAndNotify(longs(1), target, offset, 0),
            (window, target, offset) -> window.get(longs(1), target, offset),
            (window, target, offset) -> window.getAsync(longs(1), target, offset),
            (window, target, offset) -> window.get(longs(1), HALVES, target, offset),
            (window, target, offset) -> window.getAsync(longs(1), HALVES, target, offset));
    private static final List<Call> TYPED = List.of(
            (window, target, offset) -> window.accumulate(longs(1), INT64, SUM, target, offset),
            (window, target, offset) -> window.accumulateAsync(longs(1), INT64, SUM, target, offset),
            (window, target, offset) -> window.getAndAccumulate(longs(1), longs(0), INT64, SUM, target, offset),
            (window, target, offset) -> window.getAndAccumulateAsync(longs(1), longs(0), INT64, SUM, target, offset),
            (window, target, offset) -> window.fetchAndAdd(target, offset, 1),
            (window, target, offset) -> window.compareAndSwap(target, offset, 0, 1),
            (window, target, offset) -> window.fetchInteger(AtomicOp.OR, INT64, target, offset, 1),
            (window, target, offset) -> window.fetchIntegerAsync(AtomicOp.OR, INT64, target, offset, 1),
            (window, target, offset) -> window.compareAndSwapInteger(INT64, target, offset, 0, 1),
            (window, target, offset) -> window.compareAndSwapIntegerAsync(INT64, target, offset, 0, 1),
            (window, target, offset) -> window.fetchFloating(AtomicOp.ADD, FLOAT64, target, offset, 1),
            (window, target, offset) -> window.fetchFloatingAsync(AtomicOp.ADD, FLOAT64, target, offset, 1));
    private static final List<Call> ALL =
            Stream.concat(TRANSFERS.stream(), TYPED.stream()).toList();

    private static void assertAllFail(ErrorCode code, List<Call> calls, Window window, int target, long offset) {
        for (Call call : calls) {
            try {
                assertFails(code, () -> call.make(window, target, offset));
            } catch (AssertionError e) {
                throw new AssertionError(
                        "call " + ALL.indexOf(call) + " on rank " + target + " at " + offset + " of " + window.kind(),
                        e);
            }
        }
    }

    private static void assertChangesNothing(Rank rank, Consumer<Exposed> misuse) {
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, SIZE)) {
                Window window = exposed.window();
                misuse.accept(exposed);
                window.fence();
                assertZero(exposed.memory(), kind.name());
                assertEquals(Optional.empty(), window.awaitAnyNotification(Duration.ZERO));
                window.fence();
                window.put(longs(9), rank.next(), exposed.base(rank.next()) + SIZE - 8);
                window.fence();
                assertEquals(9, longAt(exposed.memory(), SIZE - 8));
            }
        }
    }

    @Scenario
    void shouldRefuseCallsOutsideTheirEpoch(Rank rank) {
        int target = rank.next();
        assertChangesNothing(rank, exposed -> {
            Window window = exposed.window();
            assertAllFail(WRONG_EPOCH, ALL, window, target, exposed.base(target));
            assertAllFail(WRONG_EPOCH, ALL, window, rank.id(), exposed.base(rank.id()));
            try (Epoch _ = window.lock(SHARED, rank.previous())) {
                assertAllFail(WRONG_EPOCH, ALL, window, target, exposed.base(target));
            }
            window.lockAll().close();
            assertAllFail(WRONG_EPOCH, ALL, window, target, exposed.base(target));
            assertFails(WRONG_EPOCH, () -> window.flush(target));
            assertFails(WRONG_EPOCH, () -> window.flushLocal(target));
            assertFails(WRONG_EPOCH, window::flushAll);
            assertFails(WRONG_EPOCH, window::flushLocalAll);
        });
    }

    @Scenario
    void shouldRefuseRangesOutsideTheTarget(Rank rank) {
        assertChangesNothing(rank, exposed -> {
            try (Epoch _ = exposed.window().lockAll()) {
                for (int target : new int[] {rank.id(), rank.next()}) {
                    long base = exposed.base(target);
                    for (long offset :
                            new long[] {base - 8, base + SIZE, base + (1L << 32), Long.MAX_VALUE - 7, Long.MIN_VALUE}) {
                        assertAllFail(OUT_OF_BOUNDS, ALL, exposed.window(), target, offset);
                    }
                    assertAllFail(OUT_OF_BOUNDS, TRANSFERS, exposed.window(), target, base + SIZE - 7);
                }
            }
        });
    }

    @Scenario
    void shouldRefuseBadRanksAndAlignments(Rank rank) {
        assertChangesNothing(rank, exposed -> {
            Window window = exposed.window();
            for (int stranger : new int[] {-1, 3, Integer.MAX_VALUE}) {
                assertFails(INVALID_ARGUMENT, () -> window.lock(SHARED, stranger));
                assertFails(INVALID_ARGUMENT, () -> window.lockUnchecked(SHARED, stranger));
                try (Epoch _ = window.lockAll()) {
                    assertAllFail(INVALID_ARGUMENT, ALL, window, stranger, 0);
                    assertFails(INVALID_ARGUMENT, () -> window.flush(stranger));
                    assertAllFail(INVALID_ARGUMENT, TYPED, window, rank.next(), exposed.base(rank.next()) + 4);
                }
            }
        });
    }

    @Scenario
    void shouldRefuseBadBuffers(Rank rank) {
        int target = rank.next();
        MemorySegment readOnly = longs(0).asReadOnly();
        MemorySegment pair = longs(1, 1, 1);
        assertChangesNothing(rank, exposed -> {
            Window window = exposed.window();
            long base = exposed.base(target);
            try (Epoch _ = window.lockAll()) {
                assertFails(INVALID_ARGUMENT, () -> window.get(readOnly, target, base));
                assertFails(INVALID_ARGUMENT, () -> window.getAsync(readOnly, HALVES, target, base));
                assertFails(INVALID_ARGUMENT, () -> window.accumulate(Bytes.random(1, 12), INT64, SUM, target, base));
                assertFails(
                        INVALID_ARGUMENT, () -> window.getAndAccumulate(longs(1), readOnly, INT64, SUM, target, base));
                assertFails(
                        INVALID_ARGUMENT,
                        () -> window.getAndAccumulate(longs(1, 1), longs(0), INT64, SUM, target, base));
                assertFails(
                        INVALID_ARGUMENT,
                        () -> window.getAndAccumulate(pair.asSlice(0, 16), pair.asSlice(8), INT64, SUM, target, base));
            }
        });
    }

    @Scenario
    void shouldRefuseBuffersThatAreClosedOrAnotherThreads(Rank rank) {
        int target = rank.next();
        assertChangesNothing(rank, exposed -> {
            Window window = exposed.window();
            Consumer<MemorySegment> assertRefused = buffer -> {
                assertThrows(YonderException.class, () -> window.put(buffer, target, exposed.base(target)));
                assertThrows(YonderException.class, () -> window.get(buffer, target, exposed.base(target)));
                assertThrows(
                        YonderException.class,
                        () -> window.accumulate(buffer, INT64, SUM, target, exposed.base(target)));
            };
            try (Epoch _ = window.lockAll()) {
                MemorySegment confined;
                MemorySegment shared;
                try (Arena mine = Arena.ofConfined();
                        Arena anyones = Arena.ofShared()) {
                    confined = mine.allocateFrom(JAVA_LONG, 1);
                    shared = anyones.allocateFrom(JAVA_LONG, 1);
                    Task.start(() -> assertRefused.accept(confined)).join();
                }
                assertRefused.accept(confined);
                assertRefused.accept(shared);
            }
        });
    }

    @Scenario(on = SHM)
    void shouldNameTheValuesInAnError(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 4096);
                Epoch _ = window.lockAll()) {
            String message = assertFails(OUT_OF_BOUNDS, () -> window.put(Bytes.zeros(77), 1, 4090))
                    .getMessage();
            assertTrue(Stream.of("77", "4090", "4096").allMatch(message::contains), message);
        }
    }
}
