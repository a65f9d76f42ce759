package dev.yonder.core.member;

/** Why a peer is taken to have failed. */
public enum FailureCause {
    EXITED("its process ended"),
    LEFT("it is no longer in the job"),
    SILENT("it was silent for longer than core.timeout"),
    DISOWNED("it has cut this rank off"),
    SEVERED("the stream to it cannot be resumed");

    final String text;

    FailureCause(String text) {
        this.text = text;
    }

    /** Says whether other ranks are told. The rest concern one pair of ranks alone. */
    public boolean isPassedOn() {
        return this != DISOWNED && this != SEVERED;
    }
}
