package dev.yonder.dpu;

/** Options of a callback. */
public enum CallbackFlag {
    /**
     * The queue goes on while the callback runs, and a failure is reported only through its request. For {@code
     * callAsync} alone.
     */
    NONBLOCKING,
    /** One call for the whole group, once every rank has reached it. If it blocks, it is a barrier. */
    SINGLE_CALL,
    /** It does not wait for the DPUs to stop. It still follows earlier jobs. */
    PARALLEL
}
