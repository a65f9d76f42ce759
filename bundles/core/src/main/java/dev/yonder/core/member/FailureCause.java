package dev.yonder.core.member;

import dev.yonder.internal.WireCodes;

/** What has been seen of a member that may count as failed. Notices and ballots carry the code. */
public enum FailureCause {
    EXITED(1, "its process ended"),
    /** It closed a link and its control port then refused, or another member listens there. */
    LEFT(2, "it has stopped"),
    SILENT(3, "it was silent for longer than core.timeout"),
    CUT_OFF_BY_IT(4, "it has cut this one off"),
    STREAM_LOST(5, "a stream to it cannot be resumed"),
    REFUSED(6, "its control port refuses connections"),
    KILLED(7, "it was silent for longer than core.timeout, and was killed"),
    OUT(8, "it has no quorum"),
    /** It counts this member as failed. */
    FAILED_BY_IT(9, "it has cut this one off");

    private static final WireCodes.Table<FailureCause> BY_CODE = new WireCodes.Table<>(values(), cause -> cause.code);

    final int code;
    private final String text;

    FailureCause(int code, String text) {
        this.code = code;
        this.text = text;
    }

    public String text() {
        return text;
    }

    /** Says whether the member can no longer touch any memory. Otherwise it is only cut off. */
    public boolean provesEnd() {
        return this == EXITED || this == LEFT || this == KILLED;
    }

    /** Says whether a job's other ranks are told. A member that has cut this one off tells them that itself. */
    public boolean isPassedOn() {
        return this != CUT_OFF_BY_IT && this != FAILED_BY_IT;
    }

    static FailureCause of(int code) {
        return BY_CODE.get(code, "cause of failure");
    }
}
