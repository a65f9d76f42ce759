package dev.yonder.dpu;

/** Options of a scatter-gather transfer. */
public enum ScatterFlag {
    /** A DPU's blocks need not add up to the length. What they lack is written to MRAM as zeros, and an excess is left alone. */
    DISABLE_LENGTH_CHECK
}
