package dev.yonder;

/**
 * How an element is combined with the one already there. Integers wrap. Logical operations store 0 or 1. On floating
 * point, {@code MAX} and {@code MIN} are {@link Math#max} and {@link Math#min}.
 */
public enum ReduceOp {
    REPLACE,
    MAX,
    MIN,
    SUM,
    PRODUCT,
    LOGICAL_AND,
    LOGICAL_OR,
    LOGICAL_XOR,
    BITWISE_AND,
    BITWISE_OR,
    BITWISE_XOR
}
