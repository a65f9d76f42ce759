package dev.yonder.internal;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** The one-byte codes of the API's enums in messages and handles. A code never changes its meaning. */
public final class WireCodes {
    public static final Table<DataType> TYPES = new Table<>(DataType.values(), WireCodes::of);
    private static final Table<ReduceOp> REDUCTIONS = new Table<>(ReduceOp.values(), WireCodes::of);
    private static final Table<AtomicOp> ATOMICS = new Table<>(AtomicOp.values(), WireCodes::of);

    private WireCodes() {}

    /** Finds an enum's constants by their codes, which are from 0 to 255. Immutable. */
    public static final class Table<E extends Enum<E>> {
        private final @Nullable Object[] byCode = new Object[256];

        public Table(E[] constants, ToIntFunction<E> codeOf) {
            for (E constant : constants) {
                byCode[codeOf.applyAsInt(constant)] = constant;
            }
        }

        /** Returns null for an unknown code. */
        @SuppressWarnings("unchecked") // It holds nothing else.
        public @Nullable E find(int code) {
            return code >= 0 && code < byCode.length ? (E) byCode[code] : null;
        }

        /** Throws {@link IllegalArgumentException}, which names {@code what}, for an unknown code. */
        public E get(int code, String what) {
            E constant = find(code);
            if (constant == null) {
                throw new IllegalArgumentException("no " + what + " has the code " + code);
            }
            return constant;
        }
    }

    public static int of(DataType type) {
        return switch (type) {
            case INT8 -> 0;
            case UINT8 -> 1;
            case INT16 -> 2;
            case UINT16 -> 3;
            case INT32 -> 4;
            case UINT32 -> 5;
            case INT64 -> 6;
            case UINT64 -> 7;
            case FLOAT32 -> 8;
            case FLOAT64 -> 9;
            case BYTE -> 10;
            case BOOLEAN -> 11;
        };
    }

    public static int of(ReduceOp op) {
        return switch (op) {
            case REPLACE -> 0;
            case MAX -> 1;
            case MIN -> 2;
            case SUM -> 3;
            case PRODUCT -> 4;
            case LOGICAL_AND -> 5;
            case LOGICAL_OR -> 6;
            case LOGICAL_XOR -> 7;
            case BITWISE_AND -> 8;
            case BITWISE_OR -> 9;
            case BITWISE_XOR -> 10;
        };
    }

    public static int of(AtomicOp op) {
        return switch (op) {
            case ADD -> 0;
            case SUBTRACT -> 1;
            case AND -> 2;
            case OR -> 3;
            case XOR -> 4;
            case SWAP -> 5;
            case COMPARE_AND_SWAP -> 6;
        };
    }

    /** Throws {@link IllegalArgumentException} for an unknown code, as the next two do. */
    public static DataType dataType(int code) {
        return TYPES.get(code, "data type");
    }

    public static ReduceOp reduceOp(int code) {
        return REDUCTIONS.get(code, "reduction");
    }

    public static AtomicOp atomicOp(int code) {
        return ATOMICS.get(code, "atomic operation");
    }
}
