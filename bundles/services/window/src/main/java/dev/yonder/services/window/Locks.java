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
    private final WindowState site;
    private final Epochs epochs;
    private final LockTables tables;
    private final LockWaits waits;

    Locks(WindowState site, LockWaits waits) {
        this.site = site;
        epochs = site.epochs;
        this.waits = waits;
        tables = waits.tables;
    }

    /** Locks one target; null after the timeout. */
    @Nullable
    Epoch lock(LockType type, int target, long timeoutNs) {
        boolean exclusive = Objects.requireNonNull(type, "type") == LockType.EXCLUSIVE;
        Member member = site.member(target);
        Control control = member.direct();
        LockEpoch epoch = new LockEpoch(member.alone);
        return epochs.beginLock(epoch, exclusive, control == null ? null : control.lock) || await(epoch, timeoutNs)
                ? epoch
                : null;
    }

    private boolean await(LockEpoch epoch, long timeoutNs) {
        Answer grant = null;
        boolean opened = false;
        try {
            grant = waits.acquire(epoch.members[0], epoch.entry, timeoutNs);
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
                    tables.release(epoch.members[0], epoch.entry, false);
                }
            }
        }
    }

    /** Opens an epoch on the members. If checked, they are all of the window's, and it takes a shared lock on each. */
    Epoch lockEach(Member[] members, boolean checked) {
        LockEpoch epoch = new LockEpoch(members);
        long[] entries = new long[members.length];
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
     * Asks every live member at once, and returns the first that did not grant the lock. It gives up that one's and the later
     * ones: two ranks that each held a lock while they waited for an earlier one could deadlock with the writers between them.
     */
    private int askAll(LockEpoch epoch, long[] entries) {
        List<@Nullable Promise<byte[]>> replies = new ArrayList<>();
        for (Member member : site.members) {
            boolean live = !site.context.hasFailed(member.rank);
            entries[member.rank] = live ? epoch.entry : 0;
            boolean byMessage = live && member.direct() == null;
            replies.add(byMessage ? site.call(member.rank, WindowPort.encodeLock(epoch.entry, false, false)) : null);
        }
        int rank = 0;
        for (; rank < entries.length; rank++) {
            if (entries[rank] != 0) {
                Answer answer = answerOf(site.members[rank], epoch.entry, replies.get(rank));
                if (answer == null || !answer.isGrant()) {
                    break;
                }
                epoch.afterFailure |= answer == Answer.GRANTED_AFTER_FAILURE;
            }
        }
        withdrawFrom(rank, entries);
        return rank;
    }

    private @Nullable Answer answerOf(Member member, long entry, @Nullable Promise<byte[]> reply) {
        try {
            return reply != null
                    ? tables.awaitAnswer(reply, LockTables.ANSWER_NS)
                    : tables.ask(member, entry, false, false, LockTables.ANSWER_NS);
        } catch (YonderException e) {
            throwUnlessFailed(member, e);
            return null;
        }
    }

    private void awaitShared(LockEpoch epoch, long[] entries, int rank) {
        try {
            if (!site.context.hasFailed(rank)) {
                // A new entry, so that a late note about an earlier request is not taken for this one's.
                long entry = epochs.newSharedEntry();
                epoch.afterFailure |=
                        waits.acquire(site.members[rank], entry, Progress.FOREVER) == Answer.GRANTED_AFTER_FAILURE;
                entries[rank] = entry;
            }
        } catch (YonderException e) {
            throwUnlessFailed(site.members[rank], e);
        }
    }

    private void throwUnlessFailed(Member member, YonderException e) {
        if (e.code() != ErrorCode.PEER_FAILED || !site.context.hasFailed(member.rank)) {
            throw e;
        }
    }

    private void withdrawFrom(int first, long[] entries) {
        for (int rank = first; rank < entries.length; rank++) {
            if (entries[rank] != 0) {
                tables.withdraw(site.members[rank], entries[rank]);
                entries[rank] = 0;
            }
        }
    }

    /** Completes an epoch's operations and frees its locks, and then throws what was lost. A second call does nothing. */
    void unlock(LockEpoch epoch) {
        Member member = epoch.members[0];
        Control control = epoch.entries == null ? member.direct() : null;
        if (control == null || site.losses.hasAny()) {
            unlockAfterOperations(epoch);
        } else if (epochs.end(epoch, true) && !control.lock.tryFree(epoch.entry)) {
            tables.release(member, epoch.entry, true);
        }
    }

    /** A release that goes by message follows the operations on their route, so one round trip serves both. */
    private void unlockAfterOperations(LockEpoch epoch) {
        if (!epochs.end(epoch, false)) {
            return;
        }
        Member[] members = epoch.members;
        List<@Nullable Promise<byte[]>> replies = new ArrayList<>(members.length);
        for (int i = 0; i < members.length; i++) {
            long entry = epoch.entryAt(i);
            replies.add(entry == 0 ? null : tables.beginRelease(members[i], entry));
        }
        site.awaitOperations(members, false);
        LossReport lost = epochs.endLosses(epoch);
        for (int i = 0; i < members.length; i++) {
            long entry = epoch.entryAt(i);
            if (entry != 0 && !tables.hasReleased(replies.get(i))) {
                tables.release(members[i], entry, true);
            }
        }
        lost.throwUnseen();
    }

    /** The epoch of a lock on one member, or on all. Its thread fills it in before it is opened; any thread may close it. */
    final class LockEpoch extends Claim {
        /** Its entry in the table of its one member. */
        long entry;

        /** If not null, these stand in place of the one entry: one for each member, which is 0 where no lock is held. */
        long @Nullable [] entries;

        LockEpoch(Member[] members) {
            super(members);
        }

        @Override
        boolean covers(Member member) {
            return members.length > 1 || members[0] == member;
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
