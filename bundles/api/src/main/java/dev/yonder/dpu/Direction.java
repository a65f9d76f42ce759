package dev.yonder.dpu;

/** Which way a transfer goes. */
public enum Direction {
    /** From the host's buffers. */
    TO_DPU,
    /** Into the host's buffers. */
    FROM_DPU
}
