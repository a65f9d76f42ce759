package dev.yonder.settings;

/** The values of {@value Settings#CORE_ON_SILENCE}. */
public enum OnSilence {
    /** {@link #WAIT} if all members are on one host, and otherwise {@link #CUT}. */
    AUTO,
    WAIT,
    CUT,
    /** As {@link #CUT}, but a neighbour whose memory the silent member may have mapped kills it. */
    KILL
}
