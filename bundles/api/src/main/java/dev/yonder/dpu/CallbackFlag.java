package dev.yonder.dpu;

/** Options of a callback. */
public enum CallbackFlag {
    /** The queue continues while it runs, and a failure goes only to its request. Only for {@code callAsync}. */
    NONBLOCKING,
    /** One call for the whole group, once every rank has reached it. If it blocks, it is a barrier. */
    SINGLE_CALL,
    /** It does not wait for the DPUs to stop. It still follows earlier jobs. */
    PARALLEL
}
