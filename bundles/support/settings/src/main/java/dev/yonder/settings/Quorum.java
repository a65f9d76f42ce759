package dev.yonder.settings;

/** The values of {@value Settings#JOB_QUORUM}. */
public enum Quorum {
    MAJORITY,
    /** As {@link #MAJORITY}, but nothing that the network could forge shows that a rank has ended. */
    STRICT,
    /** Each rank decides alone. */
    NONE
}
