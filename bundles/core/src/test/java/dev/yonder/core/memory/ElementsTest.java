package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Buffers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@SuppressWarnings("EnumOrdinal") // Ordinals only vary the cases.
class ElementsTest {
    private static final int[] COUNTS = {1, 7, 67, 2051};

    private final SplittableRandom random = new SplittableRandom(1);

    @ParameterizedTest
    @EnumSource
    void shouldReduceAsTheModelDoesInAnyKindOfMemory(DataType type) {
        try (Arena arena = Arena.ofShared()) {
            for (ReduceOp op : ReduceOp.values()) {
                for (int i = 0; type.supports(op) && i < COUNTS.length; i++) {
                    check(type, op, COUNTS[i], arena);
                }
            }
        }
    }

    @Test
    void shouldRefuseWhatDoesNotFitAndChangeNothing() {
        MemorySegment ones = MemorySegment.ofArray(new long[] {1, 1});
        MemorySegment target = MemorySegment.ofArray(new long[2]);
        for (long[] range : new long[][] {{8, 0, 16}, {0, 8, 16}, {-8, 0, 8}, {0, -8, 8}, {0, 0, -8}, {0, 0, 12}}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() ->
                            Elements.reduce(DataType.INT64, ReduceOp.SUM, ones, range[0], target, range[1], range[2]));
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Elements.reduce(DataType.INT64, ReduceOp.SUM, ones, 0, target.asReadOnly(), 0, 8));
        MemorySegment closed;
        try (Arena arena = Arena.ofConfined()) {
            closed = arena.allocate(8);
        }
        assertThatIllegalStateException()
                .isThrownBy(() -> Elements.reduce(DataType.INT64, ReduceOp.SUM, closed, 0, target, 0, 8));
        assertThat(target.toArray(JAVA_BYTE)).containsOnly(0);
    }

    /** The source starts at an odd byte, and the target has an element on each side that must stay as it is. */
    private void check(DataType type, ReduceOp op, int count, Arena arena) {
        int size = type.byteSize();
        byte[] before = new byte[(count + 2) * size];
        Kind sourceKind = Kind.values()[random.nextInt(Kind.values().length)];
        Kind targetKind = Kind.values()[random.nextInt(Kind.values().length)];
        random.nextBytes(before);
        MemorySegment source = sourceKind.holding(before, arena).asSlice(1);
        MemorySegment target = targetKind.holding(before, arena);
        MemorySegment expected = MemorySegment.ofArray(before);
        for (long at = 0; at < (long) count * size; at += size) {
            long old = element(type);
            long operand = element(type);
            Elements.store(type, source, at, operand);
            Elements.store(type, target, size + at, old);
            Elements.store(type, expected, size + at, model(type, op, old, operand));
        }
        Elements.reduce(type, op, source.asReadOnly(), 0, target, size, (long) count * size);
        assertThat(target.mismatch(expected))
                .as("%s of %d %s from %s into %s", op, count, type, sourceKind, targetKind)
                .isEqualTo(-1);
    }

    private long element(DataType type) {
        if (random.nextInt(4) == 0) {
            return 0;
        }
        return type.isFloatingPoint()
                ? Buffers.toBits(type, random.nextDouble(-1e6, 1e6))
                : Elements.narrow(type, random.nextLong());
    }

    private static long model(DataType type, ReduceOp op, long old, long operand) {
        double left = Buffers.toDouble(type, old);
        double right = Buffers.toDouble(type, operand);
        boolean floating = type.isFloatingPoint();
        boolean below = floating ? left < right : value(type, old).compareTo(value(type, operand)) < 0;
        return switch (op) {
            case REPLACE -> operand;
            case MAX -> below ? operand : old;
            case MIN -> below ? old : operand;
            case SUM -> floating ? Buffers.toBits(type, left + right) : old + operand;
            case PRODUCT -> floating ? Buffers.toBits(type, left * right) : old * operand;
            case LOGICAL_AND -> old != 0 && operand != 0 ? 1 : 0;
            case LOGICAL_OR -> old != 0 || operand != 0 ? 1 : 0;
            case LOGICAL_XOR -> (old != 0) != (operand != 0) ? 1 : 0;
            case BITWISE_AND -> old & operand;
            case BITWISE_OR -> old | operand;
            case BITWISE_XOR -> old ^ operand;
        };
    }

    private static BigInteger value(DataType type, long bits) {
        return type == DataType.UINT64 ? new BigInteger(Long.toUnsignedString(bits)) : BigInteger.valueOf(bits);
    }
}
