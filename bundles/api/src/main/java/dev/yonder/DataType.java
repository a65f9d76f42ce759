package dev.yonder;

/** The type of an element, stored in the machine's byte order. */
public enum DataType {
    INT8(1),
    UINT8(1),
    INT16(2),
    UINT16(2),
    INT32(4),
    UINT32(4),
    INT64(8),
    UINT64(8),
    FLOAT32(4),
    FLOAT64(8),
    /** Eight bits with no numeric meaning. */
    BYTE(1),
    /** One byte: zero is false. */
    BOOLEAN(1);

    private final int byteSize;

    DataType(int byteSize) {
        this.byteSize = byteSize;
    }

    /** Returns the size of one element, which is also the alignment that its offset needs. */
    public int byteSize() {
        return byteSize;
    }

    /** Says whether this is {@code FLOAT32} or {@code FLOAT64}. */
    public boolean isFloatingPoint() {
        return this == FLOAT32 || this == FLOAT64;
    }

    /** Says whether this is one of the eight signed and unsigned integers. */
    public boolean isInteger() {
        return !isFloatingPoint() && this != BYTE && this != BOOLEAN;
    }

    /** Says whether accumulate and allreduce can apply the operation to this type. */
    public boolean supports(ReduceOp op) {
        return switch (op) {
            case REPLACE -> true;
            case MAX, MIN, SUM, PRODUCT -> isInteger() || isFloatingPoint();
            case LOGICAL_AND, LOGICAL_OR, LOGICAL_XOR -> isInteger() || this == BOOLEAN;
            case BITWISE_AND, BITWISE_OR, BITWISE_XOR -> isInteger() || this == BYTE;
        };
    }

    /** Says whether the atomic can be applied to this type. */
    public boolean supports(AtomicOp op) {
        return switch (op) {
            case ADD, SUBTRACT, SWAP -> isInteger() || isFloatingPoint();
            case AND, OR, XOR, COMPARE_AND_SWAP -> isInteger();
        };
    }
}
