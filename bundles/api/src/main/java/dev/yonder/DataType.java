package dev.yonder;

/** The type of an element, stored in the machine's byte order. */
public enum DataType {
    /** Java's {@code byte}. */
    INT8(1),
    /** An unsigned integer of 8 bits. */
    UINT8(1),
    /** Java's {@code short}. */
    INT16(2),
    /** An unsigned integer of 16 bits. */
    UINT16(2),
    /** Java's {@code int}. */
    INT32(4),
    /** An unsigned integer of 32 bits. */
    UINT32(4),
    /** Java's {@code long}. */
    INT64(8),
    /** An unsigned integer of 64 bits. */
    UINT64(8),
    /** Java's {@code float}. */
    FLOAT32(4),
    /** Java's {@code double}. */
    FLOAT64(8),
    /** Eight bits with no numeric meaning. */
    BYTE(1),
    /** One byte: zero is false. */
    BOOLEAN(1);

    private final int byteSize;

    DataType(int byteSize) {
        this.byteSize = byteSize;
    }

    /** {@return the size of one element, which is also the alignment that its offset needs} */
    public int byteSize() {
        return byteSize;
    }

    /** {@return whether this is {@code FLOAT32} or {@code FLOAT64}} */
    public boolean isFloatingPoint() {
        return this == FLOAT32 || this == FLOAT64;
    }

    /** {@return whether this is one of the eight signed and unsigned integers} */
    public boolean isInteger() {
        return !isFloatingPoint() && this != BYTE && this != BOOLEAN;
    }

    /**
     * {@return whether accumulate and allreduce can apply the operation to this type}
     *
     * @param op the operation
     */
    public boolean supports(ReduceOp op) {
        return switch (op) {
            case REPLACE -> true;
            case MAX, MIN, SUM, PRODUCT -> isInteger() || isFloatingPoint();
            case LOGICAL_AND, LOGICAL_OR, LOGICAL_XOR -> isInteger() || this == BOOLEAN;
            case BITWISE_AND, BITWISE_OR, BITWISE_XOR -> isInteger() || this == BYTE;
        };
    }

    /**
     * {@return whether the atomic can be applied to this type}
     *
     * @param op the operation
     */
    public boolean supports(AtomicOp op) {
        return switch (op) {
            case ADD, SUBTRACT, SWAP -> isInteger() || isFloatingPoint();
            case AND, OR, XOR, COMPARE_AND_SWAP -> isInteger();
        };
    }
}
