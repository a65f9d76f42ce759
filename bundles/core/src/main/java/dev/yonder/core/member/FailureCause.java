package dev.yonder.core.member;

import dev.yonder.internal.WireCodes;

/** Why a member counts as failed. A failure notice carries the code. */
public enum FailureCause {
    EXITED(1, "its process ended"),
    LEFT(2, "it has stopped"),
    SILENT(3, "it was silent for longer than core.timeout"),
    CUT_OFF_BY_IT(4, "it has cut this one off"),
    STREAM_LOST(5, "a stream to it cannot be resumed");

    private static final WireCodes.Table<FailureCause> BY_CODE = new WireCodes.Table<>(values(), cause -> cause.code);

    private final int code;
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
        return this == EXITED || this == LEFT;
    }

    /** Says whether a job's other ranks are told. A member that has cut this one off tells them that itself. */
    public boolean isPassedOn() {
        return this != CUT_OFF_BY_IT;
    }

    public byte[] encode() {
        return new byte[] {(byte) code};
    }

    public static FailureCause decode(byte[] body) {
        return BY_CODE.get(body[0], "cause of failure");
    }
}
