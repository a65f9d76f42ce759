package dev.yonder.core.collective;

/** What a wait for another rank is part of. The order is part of the wire version. */
enum WaitKind {
    COLLECTIVE,
    /** The barrier of a close or a shrink, while the context is sound. */
    ENDING,
    /** A wait for something that one member has to do. */
    MEMBER,
    /** As {@link #MEMBER}, in a {@code close()} that a failure's exception may have led to. */
    MEMBER_AFTER_FAILURE,
    /** The wait of a close for every live member, once the context is not sound. */
    SURVIVORS_IN_CLOSE,
    /** The same wait of a shrink. */
    SURVIVORS_IN_SHRINK;

    boolean awaitsMember() {
        return this == MEMBER || this == MEMBER_AFTER_FAILURE;
    }

    /** Such a wait goes on whatever becomes of its context. */
    boolean awaitsSurvivors() {
        return this == SURVIVORS_IN_CLOSE || this == SURVIVORS_IN_SHRINK;
    }
}
