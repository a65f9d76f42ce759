package dev.yonder.services.window;

import dev.yonder.window.Epoch;
import org.jspecify.annotations.Nullable;

/** An access epoch, which a lock or a start opens. It also holds the epoch's lost operations. */
abstract class AccessEpoch extends Losses.EpochLosses implements Epoch {
    final WindowPeer[] peers;
    final Thread thread = Thread.currentThread();

    // Guarded by the mutex of Epochs, which keeps the open epochs in a linked list.
    @Nullable
    AccessEpoch older;

    @Nullable
    AccessEpoch newer;

    boolean ended;

    /** Whether a holder of one of its locks had failed. Written before the epoch is opened. */
    boolean afterFailure;

    AccessEpoch(WindowPeer[] peers) {
        this.peers = peers;
    }

    abstract boolean covers(WindowPeer peer);

    /** Says whether this epoch holds a lock with that {@link LockTable} entry. */
    boolean holds(long entry) {
        return false;
    }

    @Override
    public boolean previousHolderFailed() {
        return afterFailure;
    }
}
