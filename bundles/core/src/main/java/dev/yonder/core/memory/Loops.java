package dev.yonder.core.memory;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Buffers;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/**
 * The plain loops of reductions, on {@link Raw} memory. A few elements take one general loop, and more take a copy of
 * {@code TypedLoop}, which is defined at its first use. Each element is stored whole. Thread-safe.
 */
final class Loops {
    private static final int TYPED_FROM_BYTES = 64;
    private static final int OPS = ReduceOp.values().length;
    private static final Class<?>[] ARRAYS = {
        double[].class, long[].class, float[].class, int[].class, byte[].class, short[].class, char[].class
    };
    private static final int KINDS = ARRAYS.length + 1;
    /** Racy but safe: a loop has no fields, and two for one variant are alike. */
    private static final @Nullable Loop[] TYPED = new Loop[DataType.values().length * OPS * KINDS * KINDS];

    interface Loop {
        /** Returns how many bytes it has combined: all but a short tail. */
        int reduce(@Nullable Object source, long from, @Nullable Object target, long to, int length);
    }

    /** Names the classes of the two arrays, or null for native memory. */
    record Variant(
            DataType type,
            ReduceOp op,
            @Nullable Class<?> sources,
            @Nullable Class<?> targets) {}

    private Loops() {}

    static void reduce(
            DataType type,
            ReduceOp op,
            @Nullable Object source,
            long from,
            @Nullable Object target,
            long to,
            int length) {
        int done =
                length < TYPED_FROM_BYTES ? 0 : find(type, op, source, target).reduce(source, from, target, to, length);
        if (done < length) {
            reduceEach(type, op, source, from + done, target, to + done, length - done);
        }
    }

    @SuppressWarnings("EnumOrdinal")
    private static Loop find(DataType type, ReduceOp op, @Nullable Object source, @Nullable Object target) {
        int index = ((type.ordinal() * OPS + op.ordinal()) * KINDS + kindOf(source)) * KINDS + kindOf(target);
        Loop loop = TYPED[index];
        if (loop == null) {
            loop = define(type, op, source, target);
            TYPED[index] = loop;
        }
        return loop;
    }

    private static int kindOf(@Nullable Object base) {
        if (base == null) {
            return ARRAYS.length;
        }
        int kind = 0;
        while (ARRAYS[kind] != base.getClass()) {
            kind++;
        }
        return kind;
    }

    private static Loop define(DataType type, ReduceOp op, @Nullable Object source, @Nullable Object target) {
        Variant variant = new Variant(
                type, op, source == null ? null : source.getClass(), target == null ? null : target.getClass());
        try (InputStream pattern = Loops.class.getResourceAsStream("TypedLoop.class")) {
            if (pattern == null) {
                throw new IOException("the core's class loader does not give out TypedLoop.class");
            }
            return MethodHandles.lookup()
                    .defineHiddenClassWithClassData(pattern.readAllBytes(), variant, true)
                    .lookupClass()
                    .asSubclass(Loop.class)
                    .getDeclaredConstructor()
                    .newInstance();
        } catch (IOException | ReflectiveOperationException _) {
            // The general loop does it all.
            return (_, _, _, _, _) -> 0;
        }
    }

    private static void reduceEach(
            DataType type,
            ReduceOp op,
            @Nullable Object source,
            long from,
            @Nullable Object target,
            long to,
            int length) {
        int size = type.byteSize();
        for (int at = 0; at < length; at += size) {
            long old = Raw.load(target, to + at, size);
            long operand = Raw.load(source, from + at, size);
            Raw.store(
                    target,
                    to + at,
                    size,
                    type.isFloatingPoint() && op != ReduceOp.REPLACE
                            ? combineFloating(type, op, old, operand)
                            : combineIntegers(op, isSigned(type), old, operand));
        }
    }

    /** Floats are widened: a double holds their sum or product exactly enough that rounding twice changes nothing. */
    private static long combineFloating(DataType type, ReduceOp op, long oldBits, long operandBits) {
        double old = Buffers.toDouble(type, oldBits);
        double operand = Buffers.toDouble(type, operandBits);
        if (op == ReduceOp.SUM || op == ReduceOp.PRODUCT) {
            return Buffers.toBits(type, op == ReduceOp.SUM ? old + operand : old * operand);
        }
        return Buffers.toBits(type, op == ReduceOp.MAX ? Math.max(old, operand) : Math.min(old, operand));
    }

    static boolean isSigned(DataType type) {
        return type == DataType.INT64 || type == DataType.INT32 || type == DataType.INT16 || type == DataType.INT8;
    }

    /** Takes integers extended by their top bit. Unlike a switch, these tests fold away where the JIT knows the operation. */
    static long combineIntegers(ReduceOp op, boolean signed, long old, long operand) {
        long bias = signed ? 0 : Long.MIN_VALUE;
        if (op == ReduceOp.SUM) {
            return old + operand;
        } else if (op == ReduceOp.MAX) {
            return Math.max(old ^ bias, operand ^ bias) ^ bias;
        } else if (op == ReduceOp.MIN) {
            return Math.min(old ^ bias, operand ^ bias) ^ bias;
        } else if (op == ReduceOp.REPLACE) {
            return operand;
        } else if (op == ReduceOp.BITWISE_XOR) {
            return old ^ operand;
        } else if (op == ReduceOp.BITWISE_OR) {
            return old | operand;
        } else if (op == ReduceOp.BITWISE_AND) {
            return old & operand;
        } else if (op == ReduceOp.PRODUCT) {
            return old * operand;
        }
        long left = old == 0 ? 0 : 1;
        long right = operand == 0 ? 0 : 1;
        return op == ReduceOp.LOGICAL_AND ? left & right : op == ReduceOp.LOGICAL_OR ? left | right : left ^ right;
    }
}
