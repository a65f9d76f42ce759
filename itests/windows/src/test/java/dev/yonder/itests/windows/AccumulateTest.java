package dev.yonder.itests.windows;

import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.DataType.INT32;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.DataType;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;

class AccumulateTest {
    private static final int GUARD = 8;

    private enum Form {
        PLAIN,
        REQUEST,
        FETCH,
        FETCH_REQUEST
    }

    /** One accumulate, which has a part of the window to itself. */
    private record Case(DataType type, ReduceOp op, Form form, MemorySegment old, MemorySegment operand) {
        static Case of(DataType type, ReduceOp op, Form form, int count, SplittableRandom random) {
            return new Case(
                    type, op, form, Reference.elements(type, count, random), Reference.elements(type, count, random));
        }

        /** The bytes that it takes, with a guard that keeps the next case aligned. */
        long room() {
            return (old.byteSize() + 7) / 8 * 8 + GUARD;
        }

        String name() {
            return form + " " + op + " on " + old.byteSize() + " bytes of " + type;
        }
    }

    @Scenario
    void shouldApplyEveryOperationToEveryTypeInEveryForm(Rank rank) {
        SplittableRandom random = new SplittableRandom(1);
        List<Case> cases = new ArrayList<>();
        for (DataType type : DataType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
                for (Form form : Reference.allows(type, op) ? Form.values() : new Form[0]) {
                    cases.add(Case.of(type, op, form, 1, random));
                    cases.add(Case.of(type, op, form, 131, random));
                }
            }
        }
        assertCases(rank, Exposed.Kind.ALLOCATED, Buffers.Kind.SHARED_ARENA, cases);
    }

    @Scenario
    void shouldAccumulateEverySizeWithEveryKindOfBufferAndWindow(Rank rank) {
        SplittableRandom random = new SplittableRandom(2);
        List<Exposed.Kind> windows = List.of(Exposed.Kind.values());
        int turn = 0;
        for (Buffers.Kind buffers : Buffers.Kind.values()) {
            List<Case> cases = new ArrayList<>();
            for (int bytes : new int[] {128, 8 << 10, 32 << 10, 64 << 10}) {
                cases.add(Case.of(FLOAT64, SUM, Form.PLAIN, bytes / 8 + 1, random));
                cases.add(Case.of(FLOAT64, ReduceOp.MAX, Form.FETCH, bytes / 8, random));
                cases.add(Case.of(INT32, REPLACE, Form.FETCH_REQUEST, bytes / 4 - 1, random));
            }
            assertCases(rank, windows.get(turn++ % windows.size()), buffers, cases);
        }
    }

    @Scenario
    void shouldAccumulateAndFetchManyMebibytes(Rank rank) {
        int count = (5 << 20) / 8 + 1;
        MemorySegment operand = longs(LongStream.range(0, count).toArray());
        long[] previous = new long[count];
        try (Window window = Window.allocate(rank.communicator(), operand.byteSize())) {
            window.fence();
            window.accumulate(operand, INT64, SUM, rank.next(), 0);
            window.getAndAccumulate(operand, longs(previous), INT64, SUM, rank.next(), 0);
            window.fence();
            assertSameBytes(operand, longs(previous), "the fetched elements");
            assertSameBytes(longs(LongStream.range(0, count).map(i -> 2 * i).toArray()), window.memory(), "the sums");
        }
    }

    private static void assertCases(Rank rank, Exposed.Kind windowKind, Buffers.Kind bufferKind, List<Case> cases) {
        long size = cases.stream().mapToLong(Case::room).sum();
        try (Exposed exposed = Exposed.open(rank, windowKind, size);
                Buffers buffers = new Buffers(rank, bufferKind)) {
            MemorySegment fetched = buffers.allocate(size);
            forEach(cases, (c, at) -> exposed.memory().asSlice(at).copyFrom(c.old()));
            exposed.window().fence();
            forEach(
                    cases,
                    (c, at) -> issue(
                            exposed.window(),
                            c,
                            buffers.copyOf(c.operand()),
                            fetched.asSlice(at, c.old().byteSize()),
                            rank.next(),
                            exposed.base(rank.next()) + at));
            exposed.window().fence();
            forEach(
                    cases,
                    (c, at) -> assertOutcome(
                            c,
                            exposed.memory().asSlice(at, c.room()),
                            fetched.asSlice(at, c.room()),
                            windowKind + ", " + bufferKind));
        }
    }

    private static void forEach(List<Case> cases, BiConsumer<Case, Long> action) {
        long at = 0;
        for (Case c : cases) {
            action.accept(c, at);
            at += c.room();
        }
    }

    private static void issue(
            Window window, Case c, MemorySegment source, MemorySegment previous, int target, long offset) {
        switch (c.form()) {
            case PLAIN -> window.accumulate(source, c.type(), c.op(), target, offset);
            case REQUEST ->
                window.accumulateAsync(source, c.type(), c.op(), target, offset).await();
            case FETCH -> window.getAndAccumulate(source, previous, c.type(), c.op(), target, offset);
            case FETCH_REQUEST -> {
                window.getAndAccumulateAsync(source, previous, c.type(), c.op(), target, offset)
                        .await();
                assertSameBytes(c.old(), previous, "at the request's end, " + c.name());
            }
        }
    }

    private static void assertOutcome(Case c, MemorySegment part, MemorySegment fetched, String kinds) {
        String what = c.name() + " (" + kinds + ")";
        MemorySegment expected = Bytes.zeros(c.room()).copyFrom(c.old());
        if (c.form() == Form.FETCH || c.form() == Form.FETCH_REQUEST) {
            assertSameBytes(expected, fetched, "fetched by " + what);
        }
        Reference.accumulate(expected, c.operand(), c.type(), c.op());
        Reference.assertSameElements(c.type(), expected, part, what);
    }

    @Scenario
    void shouldRefuseABufferThatOverlapsTheElementsUnlessItIsThem(Rank rank) {
        int target = rank.next();
        try (Window window = Window.shared(rank.communicator(), 24)) {
            MemorySegment part = window.memoryOf(target).copyFrom(longs(1, 2, 3));
            MemorySegment shifted = part.asSlice(8);
            window.fence();
            assertFails(INVALID_ARGUMENT, () -> window.accumulate(shifted, INT64, SUM, target, 0));
            assertFails(
                    INVALID_ARGUMENT,
                    () -> window.accumulate(shifted, Pieces.strided(1, 16, 0, 0), INT64, SUM, target, 0));
            assertFails(INVALID_ARGUMENT, () -> window.getAndAccumulate(longs(1, 1), shifted, INT64, SUM, target, 8));
            window.accumulate(shifted, INT64, SUM, target, 8);
            window.fence();
            assertSameBytes(longs(1, 4, 6), window.memory(), "the sums");
        }
    }

    @Scenario
    void shouldRefuseOperationsThatATypeLacks(Rank rank) {
        MemorySegment ones = longs(-1);
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            window.fence();
            for (DataType type : DataType.values()) {
                for (ReduceOp op : ReduceOp.values()) {
                    assertEquals(Reference.allows(type, op), type.supports(op), type + " " + op);
                    for (Form form : Reference.allows(type, op) ? new Form[0] : Form.values()) {
                        Case c = new Case(type, op, form, ones, ones);
                        assertFails(INVALID_ARGUMENT, () -> issue(window, c, ones, longs(0), rank.next(), 0));
                    }
                }
            }
            window.fence();
            assertZero(window.memory(), "the target");
        }
    }
}
