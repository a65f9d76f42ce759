package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.linux.Syscalls;
import dev.yonder.storage.Status;

/**
 * How a transfer ended. Batch events and single requests both report it.
 *
 * @param fault what a single read or write throws; its text is an event's reason
 */
record Outcome(Status status, int errno, Fault fault) {
    static final Outcome COMPLETE = new Outcome(Status.COMPLETE, 0, new Fault(ErrorCode.WRONG_STATE, ""));
    static final Outcome CANCELED = canceled(ErrorCode.CLOSED, "its batch was canceled");
    static final Outcome READ_CLOSED = canceled(ErrorCode.CLOSED, "its pipe, buffer or batch was closed");
    static final Outcome ABANDONED = canceled(ErrorCode.CLOSED, "this Yonder has been abandoned");
    static final Outcome UNFINISHED = failed(new Fault(ErrorCode.HANDLER_FAILED, "its backend left it unfinished"));
    static final Outcome TIMEOUT =
            new Outcome(Status.TIMEOUT, Syscalls.ETIMEDOUT, new Fault(ErrorCode.TIMEOUT, "its deadline passed"));

    static Outcome canceled(ErrorCode code, String text) {
        return new Outcome(Status.CANCELED, Syscalls.ECANCELED, new Fault(code, text));
    }

    static Outcome invalid(ErrorCode code, int errno, String text) {
        return new Outcome(Status.INVALID, errno, new Fault(code, text));
    }

    static Outcome failed(ErrorCode code, int errno, String text) {
        return new Outcome(Status.FAILED, errno, new Fault(code, text));
    }

    /** Wraps a failure of the route or the backend, which has no errno of its own. */
    static Outcome failed(Fault fault) {
        boolean unserved = fault.code() == ErrorCode.NO_BACKEND || fault.code() == ErrorCode.BACKEND_GONE;
        return new Outcome(Status.FAILED, unserved ? Syscalls.ENODEV : Syscalls.EIO, fault);
    }

    /** Says whether a close must report it. It need not if the program canceled it, or a stopped read moved nothing. */
    boolean isLoss(boolean write, long bytes) {
        return switch (status) {
            case FAILED, INVALID -> true;
            case CANCELED, TIMEOUT -> !equals(CANCELED) && (write || bytes > 0);
            default -> false;
        };
    }
}
