package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Request;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

class AtomicsTest {
    /** Each case has a cell of its own, with the element in the middle. */
    private static final int CELL = 24;

    private static final int ELEMENT = 8;

    private record Case(DataType type, AtomicOp op, long old, long operand, long expected) {
        long result() {
            if (op != AtomicOp.COMPARE_AND_SWAP) {
                return Reference.atomic(type, op, old, operand);
            }
            return Reference.value(type, old).equals(Reference.value(type, expected)) ? operand : old;
        }
    }

    private static List<Case> cases() {
        List<Case> cases = new ArrayList<>();
        for (DataType type : DataType.values()) {
            for (AtomicOp op : AtomicOp.values()) {
                for (long old : Reference.allows(type, op) ? Reference.edges(type) : new long[0]) {
                    for (long other : Reference.edges(type)) {
                        cases.add(
                                op == AtomicOp.COMPARE_AND_SWAP
                                        ? new Case(type, op, old, ~old, other)
                                        : new Case(type, op, old, other, 0));
                    }
                }
            }
        }
        return cases;
    }

    @Scenario
    void shouldApplyEveryAtomicToEveryTypeAndWait(Rank rank) {
        assertEveryCase(rank, Exposed.Kind.ALLOCATED, false);
    }

    @Scenario
    void shouldApplyEveryAtomicToEveryTypeWithARequest(Rank rank) {
        assertEveryCase(rank, Exposed.Kind.ALLOCATED, true);
        assertEveryCase(rank, Exposed.Kind.DYNAMIC, true);
    }

    private static void assertEveryCase(Rank rank, Exposed.Kind kind, boolean async) {
        List<Case> cases = cases();
        MemorySegment before = Bytes.random(1, (long) cases.size() * CELL);
        for (int i = 0; i < cases.size(); i++) {
            Reference.write(
                    before,
                    (long) i * CELL + ELEMENT,
                    cases.get(i).type(),
                    cases.get(i).old());
        }
        try (Exposed exposed = Exposed.open(rank, kind, before.byteSize())) {
            exposed.memory().copyFrom(before);
            exposed.window().fence();
            List<Supplier<Number>> olds = new ArrayList<>();
            for (int i = 0; i < cases.size(); i++) {
                long offset = exposed.base(rank.next()) + (long) i * CELL + ELEMENT;
                olds.add(
                        async
                                ? request(exposed.window(), cases.get(i), rank.next(), offset)::await
                                : constant(call(exposed.window(), cases.get(i), rank.next(), offset)));
            }
            exposed.window().fence();
            for (int i = 0; i < cases.size(); i++) {
                assertOutcome(
                        cases.get(i),
                        olds.get(i).get(),
                        before.asSlice((long) i * CELL, CELL),
                        exposed.memory().asSlice((long) i * CELL, CELL));
            }
        }
    }

    private static Supplier<Number> constant(Number value) {
        return () -> value;
    }

    private static Number call(Window window, Case c, int target, long offset) {
        if (Reference.isFloat(c.type())) {
            return window.fetchFloating(c.op(), c.type(), target, offset, Reference.floating(c.type(), c.operand()));
        }
        if (c.op() == AtomicOp.COMPARE_AND_SWAP) {
            return window.compareAndSwapInteger(c.type(), target, offset, c.expected(), c.operand());
        }
        return window.fetchInteger(c.op(), c.type(), target, offset, c.operand());
    }

    private static Request<? extends Number> request(Window window, Case c, int target, long offset) {
        if (Reference.isFloat(c.type())) {
            return window.fetchFloatingAsync(
                    c.op(), c.type(), target, offset, Reference.floating(c.type(), c.operand()));
        }
        if (c.op() == AtomicOp.COMPARE_AND_SWAP) {
            return window.compareAndSwapIntegerAsync(c.type(), target, offset, c.expected(), c.operand());
        }
        return window.fetchIntegerAsync(c.op(), c.type(), target, offset, c.operand());
    }

    private static void assertOutcome(Case c, Number old, MemorySegment cellBefore, MemorySegment cell) {
        int size = c.type().byteSize();
        String what = c.type() + " " + c.op() + " of " + c.operand() + " on " + c.old();
        if (Reference.isFloat(c.type())) {
            assertEquals(Reference.floating(c.type(), c.old()), old.doubleValue(), what);
        } else {
            assertEquals(Reference.value(c.type(), c.old()).longValue(), old.longValue(), what);
        }
        MemorySegment result = Bytes.zeros(size);
        Reference.write(result, 0, c.type(), c.result());
        Reference.assertSameElements(c.type(), result, cell.asSlice(ELEMENT, size), what);
        assertSameBytes(cellBefore.asSlice(0, ELEMENT), cell.asSlice(0, ELEMENT), what);
        assertSameBytes(cellBefore.asSlice(ELEMENT + size), cell.asSlice(ELEMENT + size), what);
    }

    @Scenario
    void shouldGiveTheOldValueFromFetchAndAddAndCompareAndSwap(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), 16);
                Epoch _ = window.lockAll()) {
            for (int target : new int[] {rank.id(), rank.next()}) {
                long offset = target == rank.id() ? 0 : 8;
                assertEquals(0, window.fetchAndAdd(target, offset, Long.MAX_VALUE));
                assertEquals(Long.MAX_VALUE, window.fetchAndAdd(target, offset, 1));
                assertEquals(Long.MIN_VALUE, window.compareAndSwap(target, offset, 0, 5));
                assertEquals(Long.MIN_VALUE, window.compareAndSwap(target, offset, Long.MIN_VALUE, 6));
                assertEquals(6, window.fetchAndAdd(target, offset, 0));
            }
        }
    }

    @Scenario
    void shouldRefuseAtomicsThatATypeLacks(Rank rank) {
        int target = rank.next();
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            window.fence();
            for (DataType type : DataType.values()) {
                for (AtomicOp op : AtomicOp.values()) {
                    assertEquals(Reference.allows(type, op), type.supports(op), type + " " + op);
                    if (!Reference.isInteger(type) || op == AtomicOp.COMPARE_AND_SWAP) {
                        assertFails(INVALID_ARGUMENT, () -> window.fetchInteger(op, type, target, 0, 1));
                        assertFails(INVALID_ARGUMENT, () -> window.fetchIntegerAsync(op, type, target, 0, 1));
                    }
                    if (!Reference.isFloat(type) || !Reference.allows(type, op)) {
                        assertFails(INVALID_ARGUMENT, () -> window.fetchFloating(op, type, target, 0, 1));
                        assertFails(INVALID_ARGUMENT, () -> window.fetchFloatingAsync(op, type, target, 0, 1));
                    }
                }
                if (!Reference.isInteger(type)) {
                    assertFails(INVALID_ARGUMENT, () -> window.compareAndSwapInteger(type, target, 0, 0, 1));
                    assertFails(INVALID_ARGUMENT, () -> window.compareAndSwapIntegerAsync(type, target, 0, 0, 1));
                }
            }
            window.fence();
            assertZero(window.memory(), "the target");
        }
    }
}
