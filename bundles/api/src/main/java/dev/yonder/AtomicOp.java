package dev.yonder;

/** An update of one element that gives back the old value. */
public enum AtomicOp {
    ADD,
    SUBTRACT,
    AND,
    OR,
    XOR,
    SWAP,
    COMPARE_AND_SWAP
}
