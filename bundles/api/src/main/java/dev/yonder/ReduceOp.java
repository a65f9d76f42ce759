package dev.yonder;

/**
 * How an element is combined with the one already there. Integers wrap. Logical operations store 0 or 1. On floating
 * point, {@code MAX} and {@code MIN} are {@link Math#max} and {@link Math#min}.
 */
public enum ReduceOp {
    /** The new element. */
    REPLACE,
    /** The larger. */
    MAX,
    /** The smaller. */
    MIN,
    /** The sum. */
    SUM,
    /** The product. */
    PRODUCT,
    /** 1 if neither is zero. */
    LOGICAL_AND,
    /** 1 unless both are zero. */
    LOGICAL_OR,
    /** 1 if exactly one is zero. */
    LOGICAL_XOR,
    /** The bits that both have. */
    BITWISE_AND,
    /** The bits that either has. */
    BITWISE_OR,
    /** The bits that exactly one has. */
    BITWISE_XOR
}
