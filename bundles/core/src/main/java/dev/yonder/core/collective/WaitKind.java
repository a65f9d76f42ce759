package dev.yonder.core.collective;

import dev.yonder.internal.WireCodes;

/** What a wait for another rank is part of. A deadlock probe carries the code. */
enum WaitKind {
    COLLECTIVE(0),
    /** The barrier of a close or a shrink, while the context is sound. */
    CLOSE_OR_SHRINK(1),
    /** A wait for something that one member has to do. */
    MEMBER(2),
    /** As {@link #MEMBER}, in a {@code close()} that a failure's exception may have led to. */
    MEMBER_AFTER_FAILURE(3),
    /** The wait of a close for every live member, once the context is not sound. */
    SURVIVORS_IN_CLOSE(4),
    /** The same wait of a shrink. */
    SURVIVORS_IN_SHRINK(5);

    static final WireCodes.Table<WaitKind> BY_CODE = new WireCodes.Table<>(values(), kind -> kind.code);

    final int code;

    WaitKind(int code) {
        this.code = code;
    }

    boolean awaitsMember() {
        return this == MEMBER || this == MEMBER_AFTER_FAILURE;
    }

    /** Such a wait goes on even if its context has an error. */
    boolean awaitsSurvivors() {
        return this == SURVIVORS_IN_CLOSE || this == SURVIVORS_IN_SHRINK;
    }
}
