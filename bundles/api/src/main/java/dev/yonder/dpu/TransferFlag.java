package dev.yonder.dpu;

/** Options of a transfer. */
public enum TransferFlag {
    /** The prepared buffers stay prepared. */
    NO_RESET,
    /** It does not wait for the DPUs to stop, and is not synchronised with them. For WRAM alone. It still follows earlier jobs. */
    PARALLEL
}
