package dev.yonder.core.memory;

import dev.yonder.ReduceOp;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.util.Objects;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * The pattern of a {@link Loops.Loop}. The JIT makes vector instructions of a plain loop only if it knows the operation and
 * both kinds of memory, so {@link Loops} defines this class once for each variant, and nothing else may name it.
 *
 * <p>A round reads its elements before it writes one, as the JIT cannot tell that two native ranges lie apart.
 */
final class TypedLoop implements Loops.Loop {
    private static final int ROUND = 4;
    private static final Loops.Variant VARIANT = variant();
    private static final ReduceOp OP = VARIANT.op();
    private static final int SIZE = VARIANT.type().byteSize();
    private static final boolean FLOATING = VARIANT.type().isFloatingPoint() && OP != ReduceOp.REPLACE;
    private static final boolean SIGNED = Loops.isSigned(VARIANT.type());
    private static final boolean SUMS = OP == ReduceOp.SUM;
    private static final boolean MULTIPLIES = OP == ReduceOp.PRODUCT;
    private static final boolean KEEPS_MAX = OP == ReduceOp.MAX;
    private static final boolean ORDERS = KEEPS_MAX || OP == ReduceOp.MIN;
    private static final @Nullable Class<?> SOURCES = VARIANT.sources();
    private static final @Nullable Class<?> TARGETS = VARIANT.targets();

    private static Loops.Variant variant() {
        try {
            return MethodHandles.classData(MethodHandles.lookup(), ConstantDescs.DEFAULT_NAME, Loops.Variant.class);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public int reduce(@Nullable Object source, long from, @Nullable Object target, long to, int length) {
        int rounds = length / (ROUND * SIZE);
        if (FLOATING && SIZE == Double.BYTES) {
            doubles(source, from, target, to, rounds);
        } else if (FLOATING) {
            floats(source, from, target, to, rounds);
        } else if (SIZE == Long.BYTES) {
            longs(source, from, target, to, rounds);
        } else if (SIZE == Integer.BYTES) {
            ints(source, from, target, to, rounds);
        } else {
            narrow(source, from, target, to, rounds * ROUND);
        }
        return rounds * ROUND * SIZE;
    }

    private static @Nullable Object typed(@Nullable Class<?> arrays, @Nullable Object base) {
        return arrays == null ? null : arrays.cast(Objects.requireNonNull(base));
    }

    private static void doubles(@Nullable Object source, long from, @Nullable Object target, long to, int rounds) {
        Object sources = typed(SOURCES, source);
        Object targets = typed(TARGETS, target);
        for (int i = 0; i < rounds; i++) {
            long at = (long) ROUND * SIZE * i;
            double first = doubleAt(sources, from + at, targets, to + at);
            double second = doubleAt(sources, from + at + SIZE, targets, to + at + SIZE);
            double third = doubleAt(sources, from + at + 2L * SIZE, targets, to + at + 2L * SIZE);
            double fourth = doubleAt(sources, from + at + 3L * SIZE, targets, to + at + 3L * SIZE);
            UnsafeApi.putDouble(targets, to + at, first);
            UnsafeApi.putDouble(targets, to + at + SIZE, second);
            UnsafeApi.putDouble(targets, to + at + 2L * SIZE, third);
            UnsafeApi.putDouble(targets, to + at + 3L * SIZE, fourth);
        }
    }

    private static double doubleAt(@Nullable Object source, long from, @Nullable Object target, long to) {
        double old = UnsafeApi.getDouble(target, to);
        double operand = UnsafeApi.getDouble(source, from);
        return SUMS
                ? old + operand
                : MULTIPLIES ? old * operand : KEEPS_MAX ? Math.max(old, operand) : Math.min(old, operand);
    }

    private static void floats(@Nullable Object source, long from, @Nullable Object target, long to, int rounds) {
        Object sources = typed(SOURCES, source);
        Object targets = typed(TARGETS, target);
        for (int i = 0; i < rounds; i++) {
            long at = (long) ROUND * SIZE * i;
            float first = floatAt(sources, from + at, targets, to + at);
            float second = floatAt(sources, from + at + SIZE, targets, to + at + SIZE);
            float third = floatAt(sources, from + at + 2L * SIZE, targets, to + at + 2L * SIZE);
            float fourth = floatAt(sources, from + at + 3L * SIZE, targets, to + at + 3L * SIZE);
            UnsafeApi.putFloat(targets, to + at, first);
            UnsafeApi.putFloat(targets, to + at + SIZE, second);
            UnsafeApi.putFloat(targets, to + at + 2L * SIZE, third);
            UnsafeApi.putFloat(targets, to + at + 3L * SIZE, fourth);
        }
    }

    private static float floatAt(@Nullable Object source, long from, @Nullable Object target, long to) {
        float old = UnsafeApi.getFloat(target, to);
        float operand = UnsafeApi.getFloat(source, from);
        return SUMS
                ? old + operand
                : MULTIPLIES ? old * operand : KEEPS_MAX ? Math.max(old, operand) : Math.min(old, operand);
    }

    private static void longs(@Nullable Object source, long from, @Nullable Object target, long to, int rounds) {
        Object sources = typed(SOURCES, source);
        Object targets = typed(TARGETS, target);
        for (int i = 0; i < rounds; i++) {
            long at = (long) ROUND * SIZE * i;
            long first = longAt(sources, from + at, targets, to + at);
            long second = longAt(sources, from + at + SIZE, targets, to + at + SIZE);
            long third = longAt(sources, from + at + 2L * SIZE, targets, to + at + 2L * SIZE);
            long fourth = longAt(sources, from + at + 3L * SIZE, targets, to + at + 3L * SIZE);
            UnsafeApi.putLong(targets, to + at, first);
            UnsafeApi.putLong(targets, to + at + SIZE, second);
            UnsafeApi.putLong(targets, to + at + 2L * SIZE, third);
            UnsafeApi.putLong(targets, to + at + 3L * SIZE, fourth);
        }
    }

    private static long longAt(@Nullable Object source, long from, @Nullable Object target, long to) {
        long old = UnsafeApi.getLong(target, to);
        long operand = UnsafeApi.getLong(source, from);
        if (ORDERS && SIGNED) {
            return KEEPS_MAX ? Math.max(old, operand) : Math.min(old, operand);
        }
        return SUMS ? old + operand : Loops.combineIntegers(OP, SIGNED, old, operand);
    }

    private static void ints(@Nullable Object source, long from, @Nullable Object target, long to, int rounds) {
        Object sources = typed(SOURCES, source);
        Object targets = typed(TARGETS, target);
        for (int i = 0; i < rounds; i++) {
            long at = (long) ROUND * SIZE * i;
            int first = intAt(sources, from + at, targets, to + at);
            int second = intAt(sources, from + at + SIZE, targets, to + at + SIZE);
            int third = intAt(sources, from + at + 2L * SIZE, targets, to + at + 2L * SIZE);
            int fourth = intAt(sources, from + at + 3L * SIZE, targets, to + at + 3L * SIZE);
            UnsafeApi.putInt(targets, to + at, first);
            UnsafeApi.putInt(targets, to + at + SIZE, second);
            UnsafeApi.putInt(targets, to + at + 2L * SIZE, third);
            UnsafeApi.putInt(targets, to + at + 3L * SIZE, fourth);
        }
    }

    private static int intAt(@Nullable Object source, long from, @Nullable Object target, long to) {
        int old = UnsafeApi.getInt(target, to);
        int operand = UnsafeApi.getInt(source, from);
        if (ORDERS && SIGNED) {
            return KEEPS_MAX ? Math.max(old, operand) : Math.min(old, operand);
        }
        return SUMS ? old + operand : (int) Loops.combineIntegers(OP, SIGNED, old, operand);
    }

    private static void narrow(@Nullable Object source, long from, @Nullable Object target, long to, int count) {
        Object sources = typed(SOURCES, source);
        Object targets = typed(TARGETS, target);
        for (int i = 0; i < count; i++) {
            long at = (long) SIZE * i;
            long old = Raw.load(targets, to + at, SIZE);
            Raw.store(
                    targets, to + at, SIZE, Loops.combineIntegers(OP, SIGNED, old, Raw.load(sources, from + at, SIZE)));
        }
    }
}
