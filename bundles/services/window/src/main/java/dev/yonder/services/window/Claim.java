package dev.yonder.services.window;

import dev.yonder.window.Epoch;
import org.jspecify.annotations.Nullable;

/** The epoch of a lock or a start, from the moment it is asked for. It is also the account of its losses. */
abstract class Claim extends Losses.Account implements Epoch {
    final Member[] members;
    final Thread thread = Thread.currentThread();

    // Under the mutex of Epochs.
    @Nullable
    Claim older;

    @Nullable
    Claim newer;

    boolean ended;

    /** Whether a holder of one of its locks had failed. Written before the epoch is opened. */
    boolean afterFailure;

    Claim(Member[] members) {
        this.members = members;
    }

    abstract boolean covers(Member member);

    /** Says whether it holds a lock under that entry. */
    boolean holds(long entry) {
        return false;
    }

    @Override
    public boolean previousHolderFailed() {
        return afterFailure;
    }
}
