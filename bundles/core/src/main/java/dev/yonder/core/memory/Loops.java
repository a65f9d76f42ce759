package dev.yonder.core.memory;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * The plain loops of reductions, on {@link Raw} memory. Each is small, so the JIT has it within milliseconds, and lifts the
 * choice of operation out of it. Each element is stored whole.
 */
final class Loops {
    private Loops() {}

    static void reduce(
            DataType type,
            ReduceOp op,
            @Nullable Object source,
            long from,
            @Nullable Object target,
            long to,
            int length) {
        int size = type.byteSize();
        if (type == DataType.FLOAT64 && op != ReduceOp.REPLACE) {
            doubles(op, source, from, target, to, length);
        } else if (type == DataType.FLOAT32 && op != ReduceOp.REPLACE) {
            floats(op, source, from, target, to, length);
        } else if (size == Long.BYTES) {
            longs(op, type == DataType.UINT64 ? Long.MIN_VALUE : 0, source, from, target, to, length);
        } else if (size == Integer.BYTES) {
            ints(op, type == DataType.UINT32 ? Long.MIN_VALUE : 0, source, from, target, to, length);
        } else {
            narrow(op, type, source, from, target, to, length);
        }
    }

    private static void doubles(
            ReduceOp op, @Nullable Object source, long from, @Nullable Object target, long to, int length) {
        for (int at = 0; at < length; at += Double.BYTES) {
            double old = UnsafeApi.getDouble(target, to + at);
            double operand = UnsafeApi.getDouble(source, from + at);
            UnsafeApi.putDouble(
                    target,
                    to + at,
                    op == ReduceOp.SUM
                            ? old + operand
                            : op == ReduceOp.MAX
                                    ? Math.max(old, operand)
                                    : op == ReduceOp.MIN ? Math.min(old, operand) : old * operand);
        }
    }

    private static void floats(
            ReduceOp op, @Nullable Object source, long from, @Nullable Object target, long to, int length) {
        for (int at = 0; at < length; at += Float.BYTES) {
            float old = UnsafeApi.getFloat(target, to + at);
            float operand = UnsafeApi.getFloat(source, from + at);
            UnsafeApi.putFloat(
                    target,
                    to + at,
                    op == ReduceOp.SUM
                            ? old + operand
                            : op == ReduceOp.MAX
                                    ? Math.max(old, operand)
                                    : op == ReduceOp.MIN ? Math.min(old, operand) : old * operand);
        }
    }

    private static void longs(
            ReduceOp op, long bias, @Nullable Object source, long from, @Nullable Object target, long to, int length) {
        for (int at = 0; at < length; at += Long.BYTES) {
            long old = UnsafeApi.getLong(target, to + at);
            UnsafeApi.putLong(target, to + at, combine(op, bias, old, UnsafeApi.getLong(source, from + at)));
        }
    }

    private static void ints(
            ReduceOp op, long bias, @Nullable Object source, long from, @Nullable Object target, long to, int length) {
        for (int at = 0; at < length; at += Integer.BYTES) {
            int old = UnsafeApi.getInt(target, to + at);
            UnsafeApi.putInt(target, to + at, (int) combine(op, bias, old, UnsafeApi.getInt(source, from + at)));
        }
    }

    private static void narrow(
            ReduceOp op, DataType type, @Nullable Object source, long from, @Nullable Object target, long to, int length) {
        int size = type.byteSize();
        long bias = type == DataType.INT8 || type == DataType.INT16 ? 0 : Long.MIN_VALUE;
        for (int at = 0; at < length; at += size) {
            long old = Raw.load(target, to + at, size);
            Raw.store(target, to + at, size, combine(op, bias, old, Raw.load(source, from + at, size)));
        }
    }

    /** Takes integers extended by their top bit. A bias of {@code Long.MIN_VALUE} orders them as unsigned. */
    private static long combine(ReduceOp op, long bias, long old, long operand) {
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
