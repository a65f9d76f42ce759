package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.reduce.Kernel;
import dev.yonder.core.reduce.Kernels;
import java.lang.foreign.MemorySegment;

/**
 * Arithmetic on typed elements. An element travels as a {@code long}: integers extended by their sign or with zeros, and
 * floating point as its raw bits. Each element is stored whole.
 */
public final class Elements {
    private static final long MIN_VECTOR_BYTES = 64;
    private static final Kernels KERNELS = new Kernels((type, op) -> (source, from, target, to, length) -> {
        reducePlainly(type, op, source, from, target, to, length);
        return length;
    });

    private Elements() {}

    /** For a rank that stops: ends the threads that are preparing vector code. */
    public static void cancelWarmUps() {
        KERNELS.cancelWarmUps();
    }

    /** Keeps the bits that the type has, and extends them. */
    public static long narrow(DataType type, long bits) {
        return switch (type) {
            case INT8 -> (byte) bits;
            case UINT8, BYTE, BOOLEAN -> bits & 0xff;
            case INT16 -> (short) bits;
            case UINT16 -> bits & 0xffff;
            case INT32 -> (int) bits;
            case UINT32, FLOAT32 -> bits & 0xffff_ffffL;
            case INT64, UINT64, FLOAT64 -> bits;
        };
    }

    public static long toBits(DataType type, double value) {
        return type == DataType.FLOAT32 ? Float.floatToRawIntBits((float) value) : Double.doubleToRawLongBits(value);
    }

    public static double toDouble(DataType type, long bits) {
        return type == DataType.FLOAT32 ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
    }

    static long load(DataType type, MemorySegment memory, long offset) {
        int size = type.byteSize();
        if (size == Long.BYTES) {
            return memory.get(JAVA_LONG_UNALIGNED, offset);
        }
        return narrow(
                type,
                size == Integer.BYTES
                        ? memory.get(JAVA_INT_UNALIGNED, offset)
                        : size == Short.BYTES
                                ? memory.get(JAVA_SHORT_UNALIGNED, offset)
                                : memory.get(JAVA_BYTE, offset));
    }

    static void store(DataType type, MemorySegment memory, long offset, long bits) {
        switch (type.byteSize()) {
            case Long.BYTES -> memory.set(JAVA_LONG_UNALIGNED, offset, bits);
            case Integer.BYTES -> memory.set(JAVA_INT_UNALIGNED, offset, (int) bits);
            case Short.BYTES -> memory.set(JAVA_SHORT_UNALIGNED, offset, (short) bits);
            default -> memory.set(JAVA_BYTE, offset, (byte) bits);
        }
    }

    static long combine(DataType type, AtomicOp op, long old, long operand) {
        boolean floating = type.isFloatingPoint();
        return switch (op) {
            case ADD -> floating ? toBits(type, toDouble(type, old) + toDouble(type, operand)) : old + operand;
            case SUBTRACT -> floating ? toBits(type, toDouble(type, old) - toDouble(type, operand)) : old - operand;
            case AND -> old & operand;
            case OR -> old | operand;
            case XOR -> old ^ operand;
            case SWAP, COMPARE_AND_SWAP -> operand;
        };
    }

    /** Combines {@code length} bytes of the source's elements into the target's. */
    public static void reduce(
            DataType type, ReduceOp op, MemorySegment source, long from, MemorySegment target, long to, long length) {

        Kernel kernel = length < MIN_VECTOR_BYTES
                ? null
                : KERNELS.find(type, op, Buffers.isNative(source) && Buffers.isNative(target), length);
        long done = kernel == null ? 0 : kernel.reduce(source, from, target, to, length);
        if (done < length) {
            reducePlainly(type, op, source, from + done, target, to + done, length - done);
        }
    }

    /** As {@link #reduce}, by a plain loop. */
    public static void reducePlainly(
            DataType type, ReduceOp op, MemorySegment source, long from, MemorySegment target, long to, long length) {
        if (op == ReduceOp.SUM && type == DataType.FLOAT64) {
            sumDoubles(source, from, target, to, length);
        } else if (op == ReduceOp.SUM && type.byteSize() == Long.BYTES) {
            sumLongs(source, from, target, to, length);
        } else {
            for (long at = 0; at < length; at += type.byteSize()) {
                store(
                        type,
                        target,
                        to + at,
                        reduce(type, op, load(type, target, to + at), load(type, source, from + at)));
            }
        }
    }

    private static void sumDoubles(MemorySegment source, long from, MemorySegment target, long to, long length) {
        for (long at = 0; at < length; at += Double.BYTES) {
            target.set(
                    JAVA_DOUBLE_UNALIGNED,
                    to + at,
                    target.get(JAVA_DOUBLE_UNALIGNED, to + at) + source.get(JAVA_DOUBLE_UNALIGNED, from + at));
        }
    }

    private static void sumLongs(MemorySegment source, long from, MemorySegment target, long to, long length) {
        for (long at = 0; at < length; at += Long.BYTES) {
            target.set(
                    JAVA_LONG_UNALIGNED,
                    to + at,
                    target.get(JAVA_LONG_UNALIGNED, to + at) + source.get(JAVA_LONG_UNALIGNED, from + at));
        }
    }

    // Floats are widened: a double holds their sum or product exactly enough that rounding twice changes nothing.
    private static long reduce(DataType type, ReduceOp op, long old, long operand) {
        boolean floating = type.isFloatingPoint();
        return switch (op) {
            case REPLACE -> operand;
            case MAX ->
                floating
                        ? toBits(type, Math.max(toDouble(type, old), toDouble(type, operand)))
                        : isBelow(type, old, operand) ? operand : old;
            case MIN ->
                floating
                        ? toBits(type, Math.min(toDouble(type, old), toDouble(type, operand)))
                        : isBelow(type, old, operand) ? old : operand;
            case SUM -> combine(type, AtomicOp.ADD, old, operand);
            case PRODUCT -> floating ? toBits(type, toDouble(type, old) * toDouble(type, operand)) : old * operand;
            case LOGICAL_AND -> old != 0 && operand != 0 ? 1 : 0;
            case LOGICAL_OR -> old != 0 || operand != 0 ? 1 : 0;
            case LOGICAL_XOR -> (old != 0) != (operand != 0) ? 1 : 0;
            case BITWISE_AND -> old & operand;
            case BITWISE_OR -> old | operand;
            case BITWISE_XOR -> old ^ operand;
        };
    }

    private static boolean isBelow(DataType type, long left, long right) {
        return type == DataType.UINT64 ? Long.compareUnsigned(left, right) < 0 : left < right;
    }
}
