package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Promise;
import dev.yonder.services.window.LockTable.Answer;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Works each target's {@link LockTable}, directly or by message, and serves this rank's own. Thread-safe. */
record LockTables(WindowState site, LockWaits waits) {
    /** How long a target has to answer, however short the timeout. */
    static final long ANSWER_NS = 2_000_000_000;

    private static final long RETRY_NS = 500_000;
    private static final long UNREACHABLE_RETRY_NS = 200_000_000;

    /** As {@link LockTable#ask}. Returns null if the target does not answer in time. */
    @Nullable
    Answer ask(Member member, long entry, boolean queued, boolean tell, long timeoutNs) {
        Control control = member.direct();
        return control != null
                ? control.lock.ask(entry, queued, tell)
                : awaitAnswer(site.call(member.rank, WindowPort.encodeLock(entry, queued, tell)), timeoutNs);
    }

    @Nullable
    Answer awaitAnswer(Promise<byte[]> reply, long timeoutNs) {
        byte[] body = await(reply, timeoutNs);
        return body == null ? null : WindowPort.decodeAnswer(body);
    }

    /** Returns the entries that hold a target's lock, or none if it does not answer in time. */
    long[] holders(Member member) {
        byte[] reply = await(site.call(member.rank, WindowPort.encodeHolders()), ANSWER_NS);
        return reply == null ? new long[0] : WindowPort.decodeHolders(reply);
    }

    /** Asks a holder's rank whether the holding thread waits in a close or a shrink. */
    boolean askIfHeldInRecovery(long entry) {
        byte[] reply = await(site.call(LockTable.memberOf(entry), WindowPort.encodeHeldInRecovery(entry)), ANSWER_NS);
        return reply != null && WindowPort.decodeFlag(reply);
    }

    /** Waits for a reply, interruptibly. Returns null after the timeout. */
    private byte @Nullable [] await(Promise<byte[]> reply, long timeoutNs) {
        site.engine.await(() -> reply.hasEnded() || !site.isUsable(), timeoutNs, true);
        site.checkUsable();
        return reply.hasEnded() ? site.awaitReply(reply) : null;
    }

    /** Sends the release of a used lock behind the operations on their way. Returns null if it has to wait for their end. */
    @Nullable
    Promise<byte[]> beginRelease(Member member, long entry) {
        return member.readInPlace || member.direct() != null || site.context.hasFailed(member.rank)
                ? null
                : site.call(member.rank, WindowPort.encodeUnlock(entry, true));
    }

    /** Waits for what {@link #beginRelease} returned. After false, call {@link #release}. */
    boolean hasReleased(@Nullable Promise<byte[]> reply) {
        try {
            return reply != null && WindowPort.decodeFlag(site.awaitReply(reply));
        } catch (YonderException e) {
            return isFinal(e);
        }
    }

    /** As {@link LockTable#release}. Never throws: a target that is gone has no lock, and one out of reach is told later. */
    void release(Member member, long entry, boolean used) {
        if (!tryRelease(member, entry, used)) {
            releaseLater(member, entry, used);
        }
    }

    /** Releases an entry that the program never got, without waiting for a request that may still be on its way. */
    void withdraw(Member member, long entry) {
        if (member.isIdle()) {
            release(member, entry, false);
        } else {
            releaseLater(member, entry, false);
        }
    }

    /** The route's order keeps the release behind a request that is still on its way. */
    private void releaseLater(Member member, long entry, boolean used) {
        Thread.startVirtualThread(() -> {
            while (!tryRelease(member, entry, used) && !site.isClosed()) {
                LockSupport.parkNanos(UNREACHABLE_RETRY_NS);
            }
        });
    }

    private boolean tryRelease(Member member, long entry, boolean used) {
        try {
            for (int attempt = 0; !site.context.hasFailed(member.rank); attempt++) {
                Control control = member.direct();
                if (control != null ? tell(control.lock.release(entry, used)) : askToRelease(member, entry, used)) {
                    break;
                }
                if (attempt < 100) {
                    Thread.yield();
                } else {
                    LockSupport.parkNanos(RETRY_NS);
                }
            }
            return true;
        } catch (YonderException e) {
            return isFinal(e);
        }
    }

    private boolean askToRelease(Member member, long entry, boolean used) {
        return WindowPort.decodeFlag(site.awaitReply(site.call(member.rank, WindowPort.encodeUnlock(entry, used))));
    }

    private static boolean isFinal(YonderException failure) {
        return failure.code() != ErrorCode.NO_BACKEND && failure.code() != ErrorCode.OUTCOME_UNKNOWN;
    }

    /** Tells waiters that they have the lock. Returns false if the mutex was busy. */
    boolean tell(LockTable.@Nullable Turns turns) {
        if (turns != null && turns.entries().length > 0) {
            tellEach(turns);
        }
        return turns != null;
    }

    private void tellEach(LockTable.Turns turns) {
        boolean noted = false;
        for (long waiter : turns.entries()) {
            if (LockTable.memberOf(waiter) == site.rank) {
                waits.onTurn(waiter, turns.afterFailure());
            } else {
                site.sendUnordered(LockTable.memberOf(waiter), WindowPort.encodeGranted(waiter, turns.afterFailure()));
                noted = true;
            }
        }
        if (noted && !site.engine.holdsLock()) {
            site.engine.progress();
        }
    }

    /** Frees what a failed rank held here. Only the target does this, since only it knows that no more of its messages come. */
    void onPeerFailure(int worldRank) {
        int member = site.context.rankOf(worldRank);
        while (member >= 0 && !tell(site.control.lock.removeFailed(member))) {
            LockSupport.parkNanos(RETRY_NS);
        }
    }
}
