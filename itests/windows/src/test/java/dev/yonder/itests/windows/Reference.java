package dev.yonder.itests.windows;

import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Bytes;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;

/** What each operation should give, worked out with unbounded integers. Elements are passed as their raw bits. */
final class Reference {
    private Reference() {}

    static boolean isFloat(DataType type) {
        return type.name().startsWith("FLOAT");
    }

    static boolean isInteger(DataType type) {
        return type.name().contains("INT");
    }

    static boolean allows(DataType type, ReduceOp op) {
        if (op == REPLACE || isInteger(type)) {
            return true;
        }
        if (op.name().startsWith("LOGICAL")) {
            return type == DataType.BOOLEAN;
        }
        return op.name().startsWith("BITWISE") ? type == DataType.BYTE : isFloat(type);
    }

    static boolean allows(DataType type, AtomicOp op) {
        return isInteger(type)
                || (isFloat(type)
                        && Set.of(AtomicOp.ADD, AtomicOp.SUBTRACT, AtomicOp.SWAP)
                                .contains(op));
    }

    /** Returns the number that the low bits stand for. */
    static BigInteger value(DataType type, long bits) {
        int width = 8 * type.byteSize();
        BigInteger range = BigInteger.ONE.shiftLeft(width);
        BigInteger unsigned = BigInteger.valueOf(bits).mod(range);
        return type.name().startsWith("INT") && unsigned.testBit(width - 1) ? unsigned.subtract(range) : unsigned;
    }

    static long combine(DataType type, ReduceOp op, long oldBits, long operandBits) {
        if (op == REPLACE) {
            return operandBits;
        }
        if (isFloat(type)) {
            return floatBits(type, combine(op, floating(type, oldBits), floating(type, operandBits)));
        }
        BigInteger old = value(type, oldBits);
        BigInteger operand = value(type, operandBits);
        BigInteger result =
                switch (op) {
                    case REPLACE -> operand;
                    case MAX -> old.max(operand);
                    case MIN -> old.min(operand);
                    case SUM -> old.add(operand);
                    case PRODUCT -> old.multiply(operand);
                    case LOGICAL_AND -> truth(old).and(truth(operand));
                    case LOGICAL_OR -> truth(old).or(truth(operand));
                    case LOGICAL_XOR -> truth(old).xor(truth(operand));
                    case BITWISE_AND -> old.and(operand);
                    case BITWISE_OR -> old.or(operand);
                    case BITWISE_XOR -> old.xor(operand);
                };
        return result.longValue();
    }

    /** A sum or product of floats, taken in double and then rounded, equals the one taken in float. */
    private static double combine(ReduceOp op, double old, double operand) {
        return switch (op) {
            case MAX -> Math.max(old, operand);
            case MIN -> Math.min(old, operand);
            case SUM -> old + operand;
            case PRODUCT -> old * operand;
            default -> throw new IllegalArgumentException(op.name());
        };
    }

    private static BigInteger truth(BigInteger value) {
        return value.signum() == 0 ? BigInteger.ZERO : BigInteger.ONE;
    }

    static long atomic(DataType type, AtomicOp op, long old, long operand) {
        return switch (op) {
            case ADD -> combine(type, SUM, old, operand);
            case SUBTRACT ->
                combine(type, SUM, old, isFloat(type) ? floatBits(type, -floating(type, operand)) : -operand);
            case AND -> combine(type, ReduceOp.BITWISE_AND, old, operand);
            case OR -> combine(type, ReduceOp.BITWISE_OR, old, operand);
            case XOR -> combine(type, ReduceOp.BITWISE_XOR, old, operand);
            case SWAP -> operand;
            case COMPARE_AND_SWAP -> throw new IllegalArgumentException(op.name());
        };
    }

    /** Combines each element of the source into the target. */
    static void accumulate(MemorySegment target, MemorySegment source, DataType type, ReduceOp op) {
        for (long at = 0; at < source.byteSize(); at += type.byteSize()) {
            write(target, at, type, combine(type, op, read(target, at, type), read(source, at, type)));
        }
    }

    static double floating(DataType type, long bits) {
        return type == FLOAT64 ? Double.longBitsToDouble(bits) : Float.intBitsToFloat((int) bits);
    }

    static long floatBits(DataType type, double value) {
        return type == FLOAT64 ? Double.doubleToLongBits(value) : Float.floatToIntBits((float) value);
    }

    static long read(MemorySegment memory, long offset, DataType type) {
        return switch (type.byteSize()) {
            case 1 -> memory.get(JAVA_BYTE, offset);
            case 2 -> memory.get(JAVA_SHORT_UNALIGNED, offset);
            case 4 -> memory.get(JAVA_INT_UNALIGNED, offset);
            default -> longAt(memory, offset);
        };
    }

    static void write(MemorySegment memory, long offset, DataType type, long bits) {
        switch (type.byteSize()) {
            case 1 -> memory.set(JAVA_BYTE, offset, (byte) bits);
            case 2 -> memory.set(JAVA_SHORT_UNALIGNED, offset, (short) bits);
            case 4 -> memory.set(JAVA_INT_UNALIGNED, offset, (int) bits);
            default -> memory.set(JAVA_LONG_UNALIGNED, offset, bits);
        }
    }

    /** Returns the values at which arithmetic on the type tends to go wrong. */
    static long[] edges(DataType type) {
        if (isFloat(type)) {
            return DoubleStream.of(0.0, -0.0, 0.1, -2.5, Float.MAX_VALUE, Double.NEGATIVE_INFINITY, Double.NaN)
                    .mapToLong(value -> floatBits(type, value))
                    .toArray();
        }
        long top = 1L << (8 * type.byteSize() - 1);
        return new long[] {0, 1, 2, -1, top, top - 1, 0x5aa5_1234_c3c3_9669L};
    }

    /** Returns elements of which about half are edges. */
    static MemorySegment elements(DataType type, int count, SplittableRandom random) {
        long[] edges = edges(type);
        MemorySegment elements = Bytes.zeros((long) count * type.byteSize());
        for (long i = 0; i < count; i++) {
            long ordinary = isFloat(type) ? floatBits(type, random.nextDouble(-100, 100)) : random.nextLong();
            write(
                    elements,
                    i * type.byteSize(),
                    type,
                    random.nextBoolean() ? edges[random.nextInt(edges.length)] : ordinary);
        }
        return elements;
    }

    /** Compares bit for bit, except that all NaNs are equal. */
    static void assertSameElements(DataType type, MemorySegment expected, MemorySegment actual, String what) {
        MemorySegment canonical = Bytes.zeros(actual.byteSize()).copyFrom(actual);
        for (long at = 0; isFloat(type) && at < actual.byteSize(); at += type.byteSize()) {
            if (Double.isNaN(floating(type, read(actual, at, type)))) {
                write(canonical, at, type, floatBits(type, Double.NaN));
            }
        }
        assertSameBytes(expected, canonical, what);
    }
}
