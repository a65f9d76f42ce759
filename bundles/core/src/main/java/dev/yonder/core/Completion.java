package dev.yonder.core;

/** Is notified once of how an operation ended. The caller usually holds the progress lock, so it neither blocks nor throws. */
public interface Completion {
    /** Takes an atomic's old bits or a job's result; otherwise 0. */
    void succeed(long result);

    void fail(Fault fault);

    /** As {@link #fail(Fault)}, and runs the action once the failure is sure to reach the program this way. */
    default void fail(Fault fault, Runnable onSeen) {
        onSeen.run();
        fail(fault);
    }
}
