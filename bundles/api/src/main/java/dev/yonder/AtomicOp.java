package dev.yonder;

/** An update of one element that gives back the old value. */
public enum AtomicOp {
    /** Adds the operand; integers wrap. */
    ADD,
    /** Subtracts the operand; integers wrap. */
    SUBTRACT,
    /** Keeps the bits that the operand has too. */
    AND,
    /** Sets the operand's bits. */
    OR,
    /** Flips the operand's bits. */
    XOR,
    /** Stores the operand. */
    SWAP,
    /** Stores the new value if the old one is as expected. */
    COMPARE_AND_SWAP
}
