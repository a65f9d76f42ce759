package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Buffers;
import java.lang.foreign.MemorySegment;

/**
 * Arithmetic on typed elements. An element travels as a {@code long}: integers extended by their sign or with zeros, and
 * floating point as its raw bits. Each element is stored whole.
 */
public final class Elements {
    /** A plain loop's longest run. */
    private static final int STEP_BYTES = 1 << 20;

    /** Memory that another thread could free is combined in copies of this size, which fit the nearest cache. */
    private static final int STAGED_BYTES = 2048;
    /** Has room for {@link #STAGED_BYTES} of a source, and then of a target. */
    private static final ThreadLocal<MemorySegment> STAGES = new ThreadLocal<>();

    private Elements() {}

    /** Keeps the bits that the type has, and extends them. */
    public static long narrow(DataType type, long bits) {
        return type.byteSize() == Long.BYTES ? bits : extend(type, bits);
    }

    private static long extend(DataType type, long bits) {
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

    /** Applies an atomic to {@link Raw} memory, and returns the old bits. */
    static long update(DataType type, AtomicOp op, long address, long operand, long expected) {
        long old = narrow(type, Raw.load(null, address, type.byteSize()));
        if (changes(type, op, old, expected)) {
            Raw.store(null, address, type.byteSize(), combine(type, op, old, operand));
        }
        return old;
    }

    static boolean changes(DataType type, AtomicOp op, long old, long expected) {
        return op != AtomicOp.COMPARE_AND_SWAP || old == narrow(type, expected);
    }

    /** Unlike a switch, these tests fold away where the JIT knows the operation. */
    static long combine(DataType type, AtomicOp op, long old, long operand) {
        if (op == AtomicOp.COMPARE_AND_SWAP || op == AtomicOp.SWAP) {
            return operand;
        } else if (type.isFloatingPoint()) {
            // A double holds the sum of two floats exactly enough that rounding twice changes nothing.
            double change = Buffers.toDouble(type, operand);
            return Buffers.toBits(
                    type,
                    op == AtomicOp.ADD ? Buffers.toDouble(type, old) + change : Buffers.toDouble(type, old) - change);
        } else if (op == AtomicOp.ADD) {
            return old + operand;
        } else if (op == AtomicOp.SUBTRACT) {
            return old - operand;
        }
        return op == AtomicOp.AND ? old & operand : op == AtomicOp.OR ? old | operand : old ^ operand;
    }

    /** Combines {@code length} bytes of the source's elements into the target's. The type must have the operation. */
    public static void reduce(
            DataType type, ReduceOp op, MemorySegment source, long from, MemorySegment target, long to, long length) {
        if (!Raw.isWithin(source, from, length)
                || !Raw.isWithin(target, to, length)
                || (length & (type.byteSize() - 1)) != 0
                || target.isReadOnly()) {
            throw invalidRange(type, source, from, target, to, length);
        }
        Object sourceHold = Raw.hold(source);
        Object targetHold = Raw.hold(target);
        if (sourceHold == null || targetHold == null) {
            reduceInCopies(type, op, source, from, target, to, length);
            return;
        }
        for (long done = 0; done < length; done += STEP_BYTES) {
            Loops.reduce(
                    type,
                    op,
                    Raw.base(source),
                    Raw.offset(source) + from + done,
                    Raw.base(target),
                    Raw.offset(target) + to + done,
                    (int) Math.min(length - done, STEP_BYTES));
        }
        Raw.release(source, sourceHold);
        Raw.release(target, targetHold);
    }

    /** A copy back to aligned elements stores each whole. */
    private static void reduceInCopies(
            DataType type, ReduceOp op, MemorySegment source, long from, MemorySegment target, long to, long length) {
        MemorySegment stage = STAGES.get();
        if (stage == null) {
            stage = Raw.newStable(2 * STAGED_BYTES);
            STAGES.set(stage);
        }
        boolean inPlace = Raw.hold(target) != null;
        for (long done = 0; done < length; done += STAGED_BYTES) {
            long count = Math.min(length - done, STAGED_BYTES);
            Copies.copy(source, from + done, stage, 0, count);
            if (inPlace) {
                reduce(type, op, stage, 0, target, to + done, count);
            } else {
                Copies.copy(target, to + done, stage, STAGED_BYTES, count);
                reduce(type, op, stage, 0, stage, STAGED_BYTES, count);
                Copies.copy(stage, STAGED_BYTES, target, to + done, count);
            }
        }
    }

    private static IllegalArgumentException invalidRange(
            DataType type, MemorySegment source, long from, MemorySegment target, long to, long length) {
        return new IllegalArgumentException("cannot combine %d bytes of %s at %d of %s into those at %d of %s"
                .formatted(length, type, from, source, to, target));
    }
}
