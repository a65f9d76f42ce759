package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.linux.Syscalls;
import dev.yonder.storage.Status;

/**
 * How a transfer ended, as both an event and a request tell it.
 *
 * @param fault what a single read or write throws; its text is an event's reason
 */
record Outcome(Status status, int errno, Fault fault) {
    static final Outcome COMPLETE = new Outcome(Status.COMPLETE, 0, new Fault(ErrorCode.WRONG_STATE, ""));
    static final Outcome CANCELED =
            new Outcome(Status.CANCELED, Syscalls.ECANCELED, new Fault(ErrorCode.CLOSED, "its batch was canceled"));
    static final Outcome HUNG_UP = new Outcome(
            Status.CANCELED, Syscalls.ECANCELED, new Fault(ErrorCode.CLOSED, "its pipe, buffer or batch was closed"));
    static final Outcome ABANDONED = new Outcome(
            Status.CANCELED, Syscalls.ECANCELED, new Fault(ErrorCode.CLOSED, "this Yonder has been abandoned"));
    static final Outcome TIMEOUT =
            new Outcome(Status.TIMEOUT, Syscalls.ETIMEDOUT, new Fault(ErrorCode.TIMEOUT, "its deadline passed"));

    /** For an entry that a close has stopped waiting for. */
    static Outcome stalled(String text) {
        return new Outcome(Status.CANCELED, Syscalls.ECANCELED, new Fault(ErrorCode.TIMEOUT, text));
    }

    static Outcome invalid(ErrorCode code, int errno, String text) {
        return new Outcome(Status.INVALID, errno, new Fault(code, text));
    }

    static Outcome failed(ErrorCode code, int errno, String text) {
        return new Outcome(Status.FAILED, errno, new Fault(code, text));
    }

    /** For a failure of the route or the backend, which has no error number of its own. */
    static Outcome failed(Fault fault) {
        boolean unserved = fault.code() == ErrorCode.NO_BACKEND || fault.code() == ErrorCode.BACKEND_GONE;
        return new Outcome(Status.FAILED, unserved ? Syscalls.ENODEV : Syscalls.EIO, fault);
    }

    /** Says whether the program must hear of it: not if it canceled the entry, or if a read was given up before its first byte. */
    boolean isLoss(boolean write, long bytes) {
        return switch (status) {
            case FAILED, INVALID -> true;
            case CANCELED, TIMEOUT -> !equals(CANCELED) && (write || bytes > 0);
            default -> false;
        };
    }
}
