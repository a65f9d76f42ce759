package dev.yonder.core.reduce;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.Set;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The one vector loop. The JIT emits vector instructions only for a constant species and operator, so {@link KernelLoader}
 * defines this class once for each purpose, and nothing else may name it.
 */
public final class VectorKernel implements Kernel {
    private static final Purpose PURPOSE = (Purpose) Objects.requireNonNull(VectorKernel.class.getClassLoader());
    private static final Class<? extends MemorySegment> SEGMENTS = PURPOSE.segments();
    private static final VectorSpecies<?> SPECIES = VectorSpecies.ofPreferred(lanes(PURPOSE.type()));
    private static final VectorOperators.Binary OPERATOR = operator(PURPOSE.type(), PURPOSE.op());
    private static final boolean LOGICAL = Set.of(ReduceOp.LOGICAL_AND, ReduceOp.LOGICAL_OR, ReduceOp.LOGICAL_XOR)
            .contains(PURPOSE.op());
    private static final boolean REPLACES = PURPOSE.op() == ReduceOp.REPLACE;
    private static final int STEP = SPECIES.vectorByteSize();
    private static final ByteOrder ORDER = ByteOrder.nativeOrder();

    private static Class<?> lanes(DataType type) {
        return switch (type) {
            case INT8, UINT8, BYTE, BOOLEAN -> byte.class;
            case INT16, UINT16 -> short.class;
            case INT32, UINT32 -> int.class;
            case INT64, UINT64 -> long.class;
            case FLOAT32 -> float.class;
            case FLOAT64 -> double.class;
        };
    }

    private static VectorOperators.Binary operator(DataType type, ReduceOp op) {
        boolean unsigned = Set.of(DataType.UINT8, DataType.UINT16, DataType.UINT32, DataType.UINT64)
                .contains(type);
        return switch (op) {
            case SUM -> VectorOperators.ADD;
            case PRODUCT -> VectorOperators.MUL;
            case MAX -> unsigned ? VectorOperators.UMAX : VectorOperators.MAX;
            case MIN -> unsigned ? VectorOperators.UMIN : VectorOperators.MIN;
            case BITWISE_AND, LOGICAL_AND -> VectorOperators.AND;
            case BITWISE_OR, LOGICAL_OR -> VectorOperators.OR;
            case BITWISE_XOR, LOGICAL_XOR -> VectorOperators.XOR;
            case REPLACE -> VectorOperators.ADD; // Not used.
        };
    }

    @Override
    public long reduce(MemorySegment source, long from, MemorySegment target, long to, long length) {
        int vectors = (int) Math.min(length / STEP, Integer.MAX_VALUE / STEP);
        reduce(SPECIES, SEGMENTS.cast(source), from, SEGMENTS.cast(target), to, vectors * STEP);
        return (long) vectors * STEP;
    }

    private static <E> void reduce(
            VectorSpecies<E> species, MemorySegment source, long from, MemorySegment target, long to, int length) {
        for (long at = 0; at < length; at += STEP) {
            Vector<E> old = species.fromMemorySegment(target, to + at, ORDER);
            Vector<E> operand = species.fromMemorySegment(source, from + at, ORDER);
            if (LOGICAL) {
                old = old.lanewise(VectorOperators.UMIN, 1);
                operand = operand.lanewise(VectorOperators.UMIN, 1);
            }
            (REPLACES ? operand : old.lanewise(OPERATOR, operand)).intoMemorySegment(target, to + at, ORDER);
        }
    }
}
