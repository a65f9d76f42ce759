package dev.yonder.services.window;

import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.services.window.LockTable.Answer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * This rank's requests for locks that were not free, or not mapped. On mapped memory a request spins, then joins the queue and
 * watches it, and only then asks to be told. A hand-over wakes only whoever is next. Thread-safe.
 */
final class LockWaits {
    /**
     * A waiter is told when its turn comes. Since the teller may die first, the first waiter for a target also asks this often,
     * and the others as often between them.
     */
    private static final long RECHECK_NS = 200_000_000;

    /** How many hand-overs a request watches. */
    private static final int WATCHED_HAND_OVERS = 8;

    private static final int LEAST_SPINS = 64;
    private static final int YIELDS_BEFORE_QUEUEING = 4;

    final LockTables tables;
    private final WindowState site;
    /** Those that may be told, by entry. */
    private final Map<Long, Request> requests = new ConcurrentHashMap<>();

    /** Filled under the monitor. A thread that reads without it may miss new lines, and then only spins for longer. */
    private final @Nullable Lines[] lines;

    /** This rank's sleeping waiters for one target: those with a place in its table, and those that wait for a place. */
    private record Lines(WaitLine queued, WaitLine overflow) {}

    LockWaits(WindowState site) {
        this.site = site;
        tables = new LockTables(site, this);
        lines = new Lines[site.members.length];
    }

    /** Says whether the thread that holds a lock under this entry waits in a close or a shrink. */
    boolean isHeldInRecovery(long entry) {
        return site.epochs.stillOpen().stream()
                .anyMatch(claim -> claim.holds(entry) && site.context.waits().isInRecovery(claim.thread));
    }

    /** Wakes the thread whose entry has been granted the lock. Any thread may call it. */
    void onTurn(long entry, boolean afterFailure) {
        Request request = requests.get(entry);
        if (request != null) {
            request.grant = afterFailure ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
            LockSupport.unpark(request.thread);
            site.engine.signal();
        }
    }

    /** Waits for a lock, and returns the grant; null after the timeout. Whenever it does not return one, it leaves the queue. */
    @Nullable
    Answer acquire(Member member, long entry, long timeoutNs) {
        Control control = member.direct();
        Lines waiters = lines[member.rank];
        long startNs = timeoutNs == Progress.FOREVER ? 0 : System.nanoTime();
        boolean queued = false;
        if (control != null && (waiters == null || (waiters.queued.isEmpty() && waiters.overflow.isEmpty()))) {
            if (takeWithoutQueueing(control.lock, entry, startNs, timeoutNs)) {
                return Answer.GRANTED;
            }
            Answer answer = queueAndWatch(control.lock, entry, startNs, timeoutNs);
            if (answer.isGrant()) {
                return answer;
            }
            queued = answer == Answer.QUEUED;
        }
        long leftNs = timeoutNs == Progress.FOREVER ? timeoutNs : timeoutNs - (System.nanoTime() - startNs);
        return new Request(member, entry, Math.max(leftNs, 0), queued).run();
    }

    /**
     * Where ranks share cores, the queue hands the lock to one that is not running, and then never empties. So there a writer gives
     * way a few times before it joins.
     */
    private boolean takeWithoutQueueing(LockTable table, long entry, long startNs, long timeoutNs) {
        int spins = site.engine.spins();
        for (int turns = 0; !table.spinFor(entry, Math.max(spins, LEAST_SPINS)); turns++) {
            if (spins > 0
                    || !LockTable.isExclusive(entry)
                    || turns == YIELDS_BEFORE_QUEUEING
                    || !WindowState.mayWatch(startNs, timeoutNs)) {
                return false;
            }
            Thread.yield();
        }
        return true;
    }

    /** Returns a grant, or {@code QUEUED} if the entry waits in the table. After any other answer it is not there. */
    private Answer queueAndWatch(LockTable table, long entry, long startNs, long timeoutNs) {
        HandOver handOver = new HandOver(table);
        Answer answer = table.ask(entry, false, false);
        for (int i = 0; answer == Answer.QUEUED && i < WATCHED_HAND_OVERS; i++) {
            if (!WindowState.mayWatch(startNs, timeoutNs) || !site.engine.poll(handOver, true)) {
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

    private synchronized Lines linesOf(Member member) {
        Lines waiters = lines[member.rank];
        if (waiters == null) {
            waiters = new Lines(new WaitLine(), new WaitLine());
            lines[member.rank] = waiters;
        }
        return waiters;
    }

    /** One thread's request, which asks to be told. Only that thread calls it. */
    private final class Request {
        final Thread thread = Thread.currentThread();
        /** What it has been told. */
        volatile @Nullable Answer grant;

        private final Member member;
        private final long entry;
        private final long timeoutNs;
        private final long startNs = System.nanoTime();
        private final Lines waiters;
        private @Nullable WaitLine line;
        /** Whether the table has its entry, and whether it may have. */
        private boolean queued;

        private boolean inTable;
        private long backOffNs = 1_000;

        Request(Member member, long entry, long timeoutNs, boolean queued) {
            this.member = member;
            this.entry = entry;
            this.timeoutNs = timeoutNs;
            this.queued = queued;
            inTable = queued;
            waiters = linesOf(member);
        }

        @Nullable
        Answer run() {
            Answer answer = null;
            requests.put(entry, this);
            try {
                answer = queued || waiters.overflow.isEmpty() || awaitPlace() ? await() : null;
                return answer;
            } finally {
                requests.remove(entry);
                leaveLines();
                if (answer == null && inTable) {
                    tables.withdraw(member, entry);
                }
            }
        }

        private @Nullable Answer await() {
            boolean marked = false;
            while (grant == null) {
                site.checkUsable();
                inTable = true;
                Answer answer =
                        tables.ask(member, entry, queued, !marked, Math.max(left(LockTables.ANSWER_NS), RECHECK_NS));
                if (answer == null || answer.isGrant()) {
                    return answer;
                }
                if (answer != Answer.TRY_AGAIN) {
                    queued = answer == Answer.QUEUED;
                    marked = queued;
                }
                // A busy mutex says nothing about the lock, so even a zero timeout outlasts it.
                if (!(answer == Answer.TRY_AGAIN ? backOff(left(RECHECK_NS)) : queued ? awaitTurn() : awaitPlace())) {
                    break;
                }
            }
            return grant;
        }

        /** Returns what is left of the timeout, had it been at least that long. */
        private long left(long atLeastNs) {
            return Math.max(timeoutNs, atLeastNs) - (System.nanoTime() - startNs);
        }

        private boolean isOver() {
            return grant != null || !site.isUsable() || member.target().refusal() != null;
        }

        /** Each of these three returns false if the timeout has passed, and true if it is time to ask again. */
        private boolean awaitTurn() {
            WaitLine waiting = moveTo(waiters.queued);
            long leftNs = waiting.awaitFirst(this::isOver, Math.min(left(0), RECHECK_NS * waiting.size()));
            if (!site.engine.await(this::isOver, Math.min(leftNs, RECHECK_NS), true)) {
                checkHolders();
            }
            return left(0) > 0;
        }

        private boolean awaitPlace() {
            inTable = false;
            WaitLine overflow = moveTo(waiters.overflow);
            if (!overflow.isFirst()) {
                return overflow.awaitFirst(() -> false, left(0)) > 0;
            }
            checkHolders();
            return backOff(left(0));
        }

        private boolean backOff(long leftNs) {
            if (leftNs > 0) {
                site.engine.await(this::isOver, Math.min(leftNs, backOffNs), true);
                backOffNs = Math.min(2 * backOffNs, RECHECK_NS);
            }
            return leftNs > 0;
        }

        private WaitLine moveTo(WaitLine next) {
            if (line != next) {
                next.join();
                leaveLines();
                line = next;
            }
            return next;
        }

        private void leaveLines() {
            if (line != null) {
                line.leave();
            }
        }

        /** After a failure, throws it if a holder's thread has gone into a close or a shrink that waits for this rank. */
        private void checkHolders() {
            if (!site.context.waits().isAwaitedInRecovery()) {
                return;
            }
            for (long holder : tables.holders(member)) {
                Fault failure = site.context.waits().recoveryOf(LockTable.memberOf(holder));
                if (failure != null && tables.askIfHeldInRecovery(holder)) {
                    throw site.context.report(failure);
                }
            }
        }
    }
}
