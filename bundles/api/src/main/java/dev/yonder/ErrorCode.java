package dev.yonder;

/** The kinds of {@link YonderException}. Later releases may add more. */
public enum ErrorCode {
    /** A bad rank, type, alignment, buffer or setting. Nothing changed. */
    INVALID_ARGUMENT,
    /** The range is not inside the target's memory. Nothing changed. */
    OUT_OF_BOUNDS,
    /** The call needs an epoch that is not open, or conflicts with one that is. */
    WRONG_EPOCH,
    /** The calling thread already holds a lock on that target. */
    ALREADY_LOCKED,
    /** A peer died, left or was cut off. Operations that were on their way to it may or may not have been applied. */
    PEER_FAILED,
    /** The caller's deadline passed. */
    TIMEOUT,
    /** The waiting thread was interrupted. */
    INTERRUPTED,
    /** The ranks did not all make the same collective call. */
    COLLECTIVE_MISMATCH,
    /** No backend could take the operation within the grace period. It was not applied. */
    NO_BACKEND,
    /** The backend that held a device's state was removed. */
    BACKEND_GONE,
    /** The operation may or may not have been applied, and will not be repeated. */
    OUTCOME_UNKNOWN,
    /** The lease, window, handle or memory has been closed. */
    CLOSED,
    /** This kind of window, handle or machine cannot do that. */
    UNSUPPORTED,
    /** A stated limit was passed. */
    LIMIT_EXCEEDED,
    /** The machine refused memory, descriptors or another resource. */
    NO_RESOURCES,
    /** Nothing at the target serves the request. */
    NOT_FOUND,
    /** A function at the target threw. */
    HANDLER_FAILED,
    /** A peer has another key or wire version, or broke the protocol. */
    PROTOCOL_ERROR,
    /** The object is not in a state that allows the call. Nothing changed. */
    WRONG_STATE,
    /** The name, id or object is taken. Nothing changed. */
    IN_USE,
    /** A file could not be opened, read or written. */
    IO_FAILED,
    /** A DPU or GPU, or its library, reported an error. */
    DEVICE_FAILED,
    /** A member has called {@link Communicator#revoke()} on this communicator, or on this window's. */
    REVOKED,
    /**
     * This rank is out of its job, because it is on the smaller side of a partition or the others have voted it out. Operations
     * that were on their way may or may not have been applied.
     */
    NO_QUORUM
}
