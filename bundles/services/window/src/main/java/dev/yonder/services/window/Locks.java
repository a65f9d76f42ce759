package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.services.window.LockTable.Answer;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Opens and closes the epochs of locks. Thread-safe. */
final class Locks {
    private final WindowState window;
    private final Epochs epochs;
    private final LockClient client;
    private final LockWaits waits;

    Locks(WindowState window, LockWaits waits) {
        this.window = window;
        epochs = window.epochs;
        this.waits = waits;
        client = waits.client;
    }

    /** Locks one target. Returns null after the timeout. */
    @Nullable
    Epoch lock(LockType type, int target, long timeoutNs) {
        boolean exclusive = Objects.requireNonNull(type, "type") == LockType.EXCLUSIVE;
        WindowPeer peer = window.peer(target);
        ControlBlock control = peer.directControl();
        LockEpoch epoch = new LockEpoch(peer.asArray);
        return epochs.beginLock(epoch, exclusive, control == null ? null : control.lock) || await(epoch, timeoutNs)
                ? epoch
                : null;
    }

    private boolean await(LockEpoch epoch, long timeoutNs) {
        Answer grant = null;
        boolean opened = false;
        try {
            grant = waits.acquire(epoch.peers[0], epoch.entry, timeoutNs);
            if (grant != null) {
                epoch.afterFailure = grant == Answer.GRANTED_AFTER_FAILURE;
                epochs.open(epoch);
                opened = true;
            }
            return opened;
        } finally {
            if (!opened) {
                epochs.withdraw(epoch);
                if (grant != null) {
                    client.release(epoch.peers[0], epoch.entry, false);
                }
            }
        }
    }

    /** Opens an epoch on the peers. If {@code checked}, they are all ranks, and it takes a shared lock on each. */
    Epoch lockEach(WindowPeer[] peers, boolean checked) {
        LockEpoch epoch = new LockEpoch(peers);
        long[] entries = new long[peers.length];
        epoch.entries = entries;
        epochs.beginLock(epoch, false, null);
        boolean opened = false;
        try {
            for (int rank = checked ? askAll(epoch, entries) : entries.length; rank < entries.length; rank++) {
                awaitShared(epoch, entries, rank);
            }
            epochs.open(epoch);
            opened = true;
            return epoch;
        } finally {
            if (!opened) {
                epochs.withdraw(epoch);
                withdrawFrom(0, entries);
            }
        }
    }

    /**
     * Requests every live peer's lock at once, and returns the first rank that did not grant it. The requests to that
     * rank and to later ones are withdrawn, because locks that are taken out of rank order can deadlock.
     */
    private int askAll(LockEpoch epoch, long[] entries) {
        List<@Nullable Promise<byte[]>> replies = new ArrayList<>();
        for (WindowPeer peer : window.peers) {
            boolean live = !window.context.hasFailed(peer.rank);
            entries[peer.rank] = live ? epoch.entry : 0;
            boolean byMessage = live && peer.directControl() == null;
            replies.add(byMessage ? window.call(peer.rank, WindowPort.encodeLock(epoch.entry, false, false)) : null);
        }
        int rank = 0;
        for (; rank < entries.length; rank++) {
            if (entries[rank] != 0) {
                Answer answer = answerOf(window.peers[rank], epoch.entry, replies.get(rank));
                if (answer == null || !answer.isGrant()) {
                    break;
                }
                epoch.afterFailure |= answer == Answer.GRANTED_AFTER_FAILURE;
            }
        }
        withdrawFrom(rank, entries);
        return rank;
    }

    private @Nullable Answer answerOf(WindowPeer peer, long entry, @Nullable Promise<byte[]> reply) {
        try {
            return reply != null
                    ? client.awaitAnswer(reply, LockClient.ANSWER_NS)
                    : client.ask(peer, entry, false, false, LockClient.ANSWER_NS);
        } catch (YonderException e) {
            throwUnlessFailed(peer, e);
            return null;
        }
    }

    private void awaitShared(LockEpoch epoch, long[] entries, int rank) {
        try {
            if (!window.context.hasFailed(rank)) {
                // A new entry keeps a late grant of the earlier request from matching this one.
                long entry = epochs.newSharedEntry();
                epoch.afterFailure |=
                        waits.acquire(window.peers[rank], entry, Progress.FOREVER) == Answer.GRANTED_AFTER_FAILURE;
                entries[rank] = entry;
            }
        } catch (YonderException e) {
            throwUnlessFailed(window.peers[rank], e);
        }
    }

    private void throwUnlessFailed(WindowPeer peer, YonderException e) {
        if (e.code() != ErrorCode.PEER_FAILED || !window.context.hasFailed(peer.rank)) {
            throw e;
        }
    }

    private void withdrawFrom(int first, long[] entries) {
        for (int rank = first; rank < entries.length; rank++) {
            if (entries[rank] != 0) {
                client.withdraw(window.peers[rank], entries[rank]);
                entries[rank] = 0;
            }
        }
    }

    /** Completes an epoch's operations, frees its locks, and throws its losses. A second call does nothing. */
    void unlock(LockEpoch epoch) {
        WindowPeer peer = epoch.peers[0];
        ControlBlock control = epoch.entries == null ? peer.directControl() : null;
        if (control == null || window.losses.hasAny()) {
            unlockAfterOperations(epoch);
        } else if (epochs.end(epoch, true) && !control.lock.tryFree(epoch.entry)) {
            client.release(peer, epoch.entry, true);
        }
    }

    /** The slow path. An UNLOCK message follows the operations on their route, so one round trip serves both. */
    private void unlockAfterOperations(LockEpoch epoch) {
        if (!epochs.end(epoch, false)) {
            return;
        }
        WindowPeer[] peers = epoch.peers;
        List<@Nullable Promise<byte[]>> replies = new ArrayList<>(peers.length);
        for (int i = 0; i < peers.length; i++) {
            long entry = epoch.entryAt(i);
            replies.add(entry == 0 ? null : client.beginRelease(peers[i], entry));
        }
        window.awaitOperations(peers, false);
        LossReport lost = epochs.endLosses(epoch);
        for (int i = 0; i < peers.length; i++) {
            long entry = epoch.entryAt(i);
            if (entry != 0 && !client.hasReleased(replies.get(i))) {
                client.release(peers[i], entry, true);
            }
        }
        lost.throwUnseen();
    }

    /** The epoch of a lock on one peer or on all. Its thread initialises it; any thread may close it. */
    final class LockEpoch extends AccessEpoch {
        /** The entry in the lock table of the only peer. */
        long entry;

        /** If not null, this replaces {@link #entry}. It has one entry for each peer, or 0 if no lock is held. */
        long @Nullable [] entries;

        LockEpoch(WindowPeer[] peers) {
            super(peers);
        }

        @Override
        boolean covers(WindowPeer peer) {
            return peers.length > 1 || peers[0] == peer;
        }

        long entryAt(int index) {
            return entries == null ? entry : entries[index];
        }

        @Override
        boolean holds(long wanted) {
            return entries == null ? entry == wanted : Arrays.stream(entries).anyMatch(held -> held == wanted);
        }

        @Override
        public void close() {
            unlock(this);
        }
    }
}
