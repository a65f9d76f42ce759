package dev.yonder.core.member;

/** Why a peer is taken to have failed. */
public enum Cause {
    EXITED("its process ended"),
    LEFT("it is no longer in the job"),
    SILENT("it was silent for longer than core.timeout"),
    /** Known to this rank alone, and never passed on. */
    DISOWNED("it has cut this rank off");

    final String text;

    Cause(String text) {
        this.text = text;
    }
}
