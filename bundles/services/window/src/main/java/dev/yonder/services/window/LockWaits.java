package dev.yonder.services.window;

import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.services.window.LockTable.Answer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Waits for locks that could not be taken at once. On mapped memory, a request first spins, then joins the queue and
 * polls it, and finally sleeps until it is woken. A hand-over wakes only the next waiter. Thread-safe.
 */
final class LockWaits {
    /**
     * The rank that should wake a waiter may die first. So the first waiter for a target repeats its request at this
     * interval, and the other waiters together do so at the same rate.
     */
    private static final long RECHECK_NS = 200_000_000;

    /** How many hand-overs a request polls for before it sleeps. */
    private static final int POLLED_HAND_OVERS = 8;

    private static final int MIN_SPINS = 64;
    private static final int YIELDS_BEFORE_QUEUEING = 4;

    final LockClient client;
    private final WindowState window;
    /** The requests that can be woken, by entry. */
    private final Map<Long, Request> requests = new ConcurrentHashMap<>();

    /** By target. Writers hold the monitor. A reader that misses a new element only spins for longer. */
    private final @Nullable Waiters[] waitersByTarget;

    /** This rank's sleeping waiters for one target: those in its table, and those that found the table full. */
    private record Waiters(WaitQueue queued, WaitQueue overflow) {}

    LockWaits(WindowState window) {
        this.window = window;
        client = new LockClient(window, this);
        waitersByTarget = new Waiters[window.peers.length];
    }

    /** Says whether the thread that holds a lock under this entry waits in a close or a shrink. */
    boolean isHeldInRecovery(long entry) {
        Thread holder = holderOf(entry);
        return holder != null && window.context.waits().isInRecovery(holder);
    }

    /** Returns the thread of this rank that holds a lock under this entry, or null. */
    @Nullable
    Thread holderOf(long entry) {
        return window.epochs.listOpen().stream()
                .filter(epoch -> epoch.holds(entry))
                .findAny()
                .map(epoch -> epoch.thread)
                .orElse(null);
    }

    /** Returns the holders of a target's lock, or the target if it names none. */
    private List<Context.Holder> holdersOf(WindowPeer peer) {
        try {
            // A question to a paused target would close the direct lane, on which the lock can change hands without it.
            ControlBlock control = peer.mappedControl();
            long[] entries = control != null ? control.lock.holders() : client.holders(peer);
            if (entries.length > 0) {
                return Arrays.stream(entries)
                        .mapToObj(entry -> new Context.Holder(LockTable.rankOf(entry), entry))
                        .toList();
            }
        } catch (YonderException _) {
            // The wait itself reports that.
        }
        return List.of(new Context.Holder(peer.rank, Context.Holder.UNKNOWN));
    }

    /** Wakes the thread whose entry has been granted the lock. Any thread may call it. */
    void onGrant(long entry, boolean afterFailure) {
        Request request = requests.get(entry);
        if (request != null) {
            request.grant = afterFailure ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
            LockSupport.unpark(request.thread);
            window.engine.signal();
        }
    }

    /** Waits for a lock. Returns the grant, or null after the timeout. Unless granted, the request is withdrawn. */
    @Nullable
    Answer acquire(WindowPeer peer, long entry, long timeoutNs) {
        ControlBlock control = peer.directControl();
        Waiters waiters = waitersByTarget[peer.rank];
        long startNs = timeoutNs == Progress.FOREVER ? 0 : System.nanoTime();
        boolean queued = false;
        if (control != null && (waiters == null || (waiters.queued.isEmpty() && waiters.overflow.isEmpty()))) {
            if (takeWithoutQueueing(control.lock, entry, startNs, timeoutNs)) {
                return Answer.GRANTED;
            }
            Answer answer = queueAndPoll(control.lock, entry, startNs, timeoutNs);
            if (answer.isGrant()) {
                return answer;
            }
            queued = answer == Answer.QUEUED;
        }
        long leftNs = timeoutNs == Progress.FOREVER ? timeoutNs : timeoutNs - (System.nanoTime() - startNs);
        return new Request(peer, entry, Math.max(leftNs, 0), queued).run();
    }

    /**
     * Tries to take the lock without queueing. When ranks share cores, the queue hands the lock to ranks that are not
     * running and never empties. In that case an exclusive request yields a few times before it queues.
     */
    private boolean takeWithoutQueueing(LockTable table, long entry, long startNs, long timeoutNs) {
        int spins = window.engine.spins();
        for (int yields = 0; !table.spinFor(entry, Math.max(spins, MIN_SPINS)); yields++) {
            if (spins > 0
                    || !LockTable.isExclusive(entry)
                    || yields == YIELDS_BEFORE_QUEUEING
                    || !WindowState.mayPoll(startNs, timeoutNs)) {
                return false;
            }
            Thread.yield();
        }
        return true;
    }

    /** Returns a grant, or {@code QUEUED} if the entry waits in the table. After any other answer it is not there. */
    private Answer queueAndPoll(LockTable table, long entry, long startNs, long timeoutNs) {
        HandOver handOver = new HandOver(table);
        Answer answer = table.ask(entry, false, false);
        for (int i = 0; answer == Answer.QUEUED && i < POLLED_HAND_OVERS; i++) {
            if (!WindowState.mayPoll(startNs, timeoutNs) || !window.engine.poll(handOver, true)) {
                break;
            }
            handOver.seen = table.handOvers();
            Answer again = table.ask(entry, true, false);
            if (again == Answer.TRY_AGAIN) {
                handOver.seen--;
            } else {
                answer = again;
            }
        }
        return answer;
    }

    private static final class HandOver implements Progress.Condition {
        private final LockTable table;
        long seen;

        HandOver(LockTable table) {
            this.table = table;
            seen = table.handOvers();
        }

        @Override
        public boolean holds() {
            return table.handOvers() != seen;
        }
    }

    private synchronized Waiters waitersOf(WindowPeer peer) {
        Waiters waiters = waitersByTarget[peer.rank];
        if (waiters == null) {
            waiters = new Waiters(new WaitQueue(), new WaitQueue());
            waitersByTarget[peer.rank] = waiters;
        }
        return waiters;
    }

    /** One thread's request that may sleep. Only that thread calls its methods. */
    private final class Request {
        final Thread thread = Thread.currentThread();
        /** Set by the thread that wakes it. */
        volatile @Nullable Answer grant;

        private final WindowPeer peer;
        private final long entry;
        private final long timeoutNs;
        private final long startNs = System.nanoTime();
        private final Waiters waiters;
        private @Nullable WaitQueue queue;

        /** Null until it first has to wait for the lock. */
        private Context.@Nullable Wait listed;
        /** Whether the table is known to have the entry, and whether it may have it. */
        private boolean queued;

        private boolean inTable;
        private long backOffNs = 1_000;

        /** A holder that has failed, or 0, and when it was first seen. */
        private long failedHolder;

        private long failedHolderSinceNs;

        /** Whether every answer has been that the table's mutex is busy, and since when. */
        private boolean mutexBusy;

        private long mutexBusySinceNs;

        Request(WindowPeer peer, long entry, long timeoutNs, boolean queued) {
            this.peer = peer;
            this.entry = entry;
            this.timeoutNs = timeoutNs;
            this.queued = queued;
            inTable = queued;
            waiters = waitersOf(peer);
        }

        @Nullable
        Answer run() {
            Answer answer = null;
            requests.put(entry, this);
            try {
                answer = queued || waiters.overflow.isEmpty() || awaitRoom() ? await() : null;
                return answer;
            } finally {
                requests.remove(entry);
                leaveQueue();
                if (listed != null) {
                    listed.close();
                }
                if (answer == null && inTable) {
                    client.withdraw(peer, entry);
                }
            }
        }

        private @Nullable Answer await() {
            boolean marked = false;
            while (grant == null) {
                window.checkUsable();
                inTable = true;
                Answer answer =
                        client.ask(peer, entry, queued, !marked, Math.max(left(LockClient.ANSWER_NS), RECHECK_NS));
                if (answer == null || answer.isGrant()) {
                    return answer;
                }
                if (answer != Answer.TRY_AGAIN) {
                    queued = answer == Answer.QUEUED;
                    marked = queued;
                    mutexBusy = false;
                } else {
                    checkMutexHolder();
                }
                // A busy mutex says nothing about the lock, so even a request with a zero timeout retries.
                if (!(answer == Answer.TRY_AGAIN ? backOff(left(RECHECK_NS)) : queued ? awaitGrant() : awaitRoom())) {
                    break;
                }
            }
            return grant;
        }

        /** Returns the time left, treating the timeout as at least {@code atLeastNs}. */
        private long left(long atLeastNs) {
            return Math.max(timeoutNs, atLeastNs) - (System.nanoTime() - startNs);
        }

        private boolean shouldWake() {
            return grant != null || !window.isUsable() || peer.target().refusal() != null;
        }

        /** This and the next two methods return false after the timeout, and true to repeat the request. */
        private boolean awaitGrant() {
            prolong();
            WaitQueue waiting = moveTo(waiters.queued);
            long leftNs = waiting.awaitFirst(this::shouldWake, Math.min(left(0), RECHECK_NS * waiting.size()));
            if (!window.engine.await(this::shouldWake, Math.min(leftNs, RECHECK_NS), true)) {
                checkHolders();
            }
            return left(0) > 0;
        }

        private boolean awaitRoom() {
            prolong();
            inTable = false;
            WaitQueue overflow = moveTo(waiters.overflow);
            if (!overflow.isFirst()) {
                return overflow.awaitFirst(() -> false, left(0)) > 0;
            }
            checkHolders();
            return backOff(left(0));
        }

        private void prolong() {
            if (listed == null) {
                String call = (LockTable.isExclusive(entry) ? "exclusive" : "shared") + " lock of target " + peer.rank;
                listed = window.context
                        .waits()
                        .beginLockWait(call, timeoutNs != Progress.FOREVER, () -> holdersOf(peer));
            }
            listed.prolong();
        }

        private boolean backOff(long leftNs) {
            if (leftNs > 0) {
                window.engine.await(this::shouldWake, Math.min(leftNs, backOffNs), true);
                backOffNs = Math.min(2 * backOffNs, RECHECK_NS);
            }
            return leftNs > 0;
        }

        private WaitQueue moveTo(WaitQueue next) {
            if (queue != next) {
                next.join();
                leaveQueue();
                queue = next;
            }
            return next;
        }

        private void leaveQueue() {
            if (queue != null) {
                queue.leave();
            }
        }

        /** Throws a peer's failure if a holder waits for this rank in a close or a shrink, and cannot unlock. */
        private void checkHolders() {
            if (window.mesh.members().failures() == 0 && !window.context.waits().isAwaitedInRecovery()) {
                return;
            }
            long[] holders = client.holders(peer);
            Arrays.stream(holders)
                    .filter(holder -> window.context.hasFailed(LockTable.rankOf(holder)))
                    .findFirst()
                    .ifPresent(this::checkFailedHolder);
            for (long holder : holders) {
                Fault failure = window.context.waits().recoveryOf(LockTable.rankOf(holder));
                if (failure != null && client.askIfHeldInRecovery(holder)) {
                    throw window.context.report(failure);
                }
            }
        }

        /** As the next method, for the table's mutex. One that stays busy is a failed rank's, unless a live rank is paused. */
        private void checkMutexHolder() {
            Fault failure = window.context.failure();
            if (!mutexBusy || failure == null || window.mesh.waitsForPausedPeer()) {
                mutexBusy = true;
                mutexBusySinceNs = System.nanoTime();
            } else if (System.nanoTime() - mutexBusySinceNs
                    > window.lease.settings().timeout().toNanos()) {
                throw window.context.report(failure);
            }
        }

        /** A failed rank keeps its locks while it can still write. After {@code core.timeout} of that, its failure is thrown. */
        private void checkFailedHolder(long holder) {
            if (holder != failedHolder) {
                failedHolder = holder;
                failedHolderSinceNs = System.nanoTime();
            } else if (System.nanoTime() - failedHolderSinceNs
                    > window.lease.settings().timeout().toNanos()) {
                throw window.context.report(Objects.requireNonNull(window.context.failure()));
            }
        }
    }
}
