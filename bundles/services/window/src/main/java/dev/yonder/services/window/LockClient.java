package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.services.window.LockTable.Answer;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Updates a target's {@link LockTable}, through mapped memory or by message. Thread-safe. */
record LockClient(WindowState window, LockWaits waits) {
    /** The least time that a target is given to answer, even if the program's timeout is shorter. */
    static final long ANSWER_NS = 2_000_000_000;

    private static final Progress.Blocker ANSWER = new Progress.Blocker("a target's answer about a lock", "");

    private static final long RETRY_NS = 500_000;
    private static final long END_POLL_NS = 20_000_000;
    private static final long UNREACHABLE_RETRY_NS = 200_000_000;

    /** As {@link LockTable#ask}. Returns null if the target does not answer in time. */
    @Nullable
    Answer ask(WindowPeer peer, long entry, boolean queued, boolean wake, long timeoutNs) {
        ControlBlock control = peer.directControl();
        return control != null
                ? control.lock.ask(entry, queued, wake)
                : awaitAnswer(window.call(peer.rank, WindowPort.encodeLock(entry, queued, wake)), timeoutNs);
    }

    @Nullable
    Answer awaitAnswer(Promise<byte[]> reply, long timeoutNs) {
        byte[] body = await(reply, timeoutNs);
        return body == null ? null : WindowPort.decodeAnswer(body);
    }

    /** Returns the entries that hold a target's lock, or none if it does not answer in time. */
    long[] holders(WindowPeer peer) {
        byte[] reply = await(window.call(peer.rank, WindowPort.encodeHolders()), ANSWER_NS);
        return reply == null ? new long[0] : WindowPort.decodeHolders(reply);
    }

    /** Asks a holder's rank whether the holding thread waits in a close or a shrink. */
    boolean askIfHeldInRecovery(long entry) {
        byte[] reply = await(window.call(LockTable.rankOf(entry), WindowPort.encodeHeldInRecovery(entry)), ANSWER_NS);
        return reply != null && WindowPort.decodeFlag(reply);
    }

    /** Waits for a reply, interruptibly. Returns null after the timeout. */
    private byte @Nullable [] await(Promise<byte[]> reply, long timeoutNs) {
        window.engine.await(() -> reply.hasEnded() || !window.isUsable(), timeoutNs, true, ANSWER);
        window.checkUsable();
        return reply.hasEnded() ? window.awaitReply(reply) : null;
    }

    /** Sends UNLOCK behind the operations in flight. Returns null if the release must wait until they complete. */
    @Nullable
    Promise<byte[]> beginRelease(WindowPeer peer, long entry) {
        return peer.hadZeroCopyGet || peer.directControl() != null || window.context.hasFailed(peer.rank)
                ? null
                : window.call(peer.rank, WindowPort.encodeUnlock(entry, true));
    }

    /** Waits for the reply to {@link #beginRelease}. If it returns false, call {@link #release}. */
    boolean hasReleased(@Nullable Promise<byte[]> reply) {
        try {
            return reply != null && WindowPort.decodeFlag(window.awaitReply(reply));
        } catch (YonderException e) {
            return isFinal(e);
        }
    }

    /** As {@link LockTable#release}, but never throws. A failed target is skipped; an unreachable or blocked one is retried. */
    void release(WindowPeer peer, long entry, boolean used) {
        if (!tryRelease(peer, entry, used)) {
            releaseLater(peer, entry, used);
        }
    }

    /** Releases an entry whose lock the program never got. It does not wait for a request in flight. */
    void withdraw(WindowPeer peer, long entry) {
        if (peer.isIdle()) {
            release(peer, entry, false);
        } else {
            releaseLater(peer, entry, false);
        }
    }

    /** Releases on another thread. The route delivers the release after a request that is still in flight. */
    private void releaseLater(WindowPeer peer, long entry, boolean used) {
        Thread.startVirtualThread(() -> {
            while (!tryRelease(peer, entry, used) && !window.isClosed()) {
                LockSupport.parkNanos(UNREACHABLE_RETRY_NS);
            }
        });
    }

    private boolean tryRelease(WindowPeer peer, long entry, boolean used) {
        try {
            for (int attempt = 0; !window.context.hasFailed(peer.rank); attempt++) {
                ControlBlock control = peer.directControl();
                if (control != null ? wake(control.lock.release(entry, used)) : askToRelease(peer, entry, used)) {
                    break;
                }
                if (attempt < 100) {
                    Thread.yield();
                } else if (!window.context.isSound()) {
                    // A rank that is cut off may keep the mutex until it ends.
                    return false;
                } else {
                    LockSupport.parkNanos(RETRY_NS);
                }
            }
            return true;
        } catch (YonderException e) {
            return isFinal(e);
        }
    }

    private boolean askToRelease(WindowPeer peer, long entry, boolean used) {
        return WindowPort.decodeFlag(window.awaitReply(window.call(peer.rank, WindowPort.encodeUnlock(entry, used))));
    }

    private static boolean isFinal(YonderException failure) {
        return failure.code() != ErrorCode.NO_BACKEND && failure.code() != ErrorCode.OUTCOME_UNKNOWN;
    }

    /** Wakes the waiters that have been granted the lock. Returns false for null, which means a busy mutex. */
    boolean wake(LockTable.@Nullable Grants grants) {
        if (grants != null && grants.entries().length > 0) {
            wakeEach(grants);
        }
        return grants != null;
    }

    private void wakeEach(LockTable.Grants grants) {
        boolean sentMessage = false;
        for (long waiter : grants.entries()) {
            if (LockTable.rankOf(waiter) == window.rank) {
                waits.onGrant(waiter, grants.afterFailure());
            } else {
                window.sendUnordered(LockTable.rankOf(waiter), WindowPort.encodeGranted(waiter, grants.afterFailure()));
                sentMessage = true;
            }
        }
        if (sentMessage && !window.engine.holdsLock()) {
            window.engine.progress();
        }
    }

    /** Frees a failed rank's entries in this rank's table. Only the target knows that its last message has arrived. */
    void onPeerFailure(int serial) {
        int peer = window.context.rankOf(serial);
        // A neighbour that is only cut off may still write to this memory, so it keeps its locks until it has ended.
        while (peer >= 0 && !window.mesh.members().hasEnded(serial) && !window.isClosed()) {
            LockSupport.parkNanos(END_POLL_NS);
        }
        while (peer >= 0 && window.mesh.members().hasEnded(serial) && !wake(window.control.lock.removeFailed(peer))) {
            LockSupport.parkNanos(RETRY_NS);
        }
    }
}
