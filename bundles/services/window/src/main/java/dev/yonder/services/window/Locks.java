package dev.yonder.services.window;

import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Target;
import dev.yonder.window.LockType;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** This rank's requests for the locks of a window's targets. A hand-over wakes only whoever is next. Thread-safe. */
final class Locks {
    /**
     * A waiter is told when its turn comes. Since the teller may die first, the first waiter for a target also asks this often,
     * and the others as often between them.
     */
    private static final long RECHECK_NS = 200_000_000;

    /** How long a target has to answer, however short the timeout. */
    private static final long ANSWER_NS = 2_000_000_000;

    private final Site site;
    private final LockTables tables;
    /** By entry, from the asking to the release. */
    private final Map<Long, Request> requests = new ConcurrentHashMap<>();

    private final Map<Integer, Lines> lines = new ConcurrentHashMap<>();
    private final AtomicLong tickets = new AtomicLong();

    /** A lock that is held. */
    record Grant(int member, long entry, boolean afterFailure) {}

    /** This rank's waiters for one target: those with a place in its table, and those that wait for a place. */
    private record Lines(WaitLine queued, WaitLine overflow) {}

    Locks(Site site) {
        this.site = site;
        tables = new LockTables(site, this::onTurn);
        site.on(Site.Topic.HELD_IN_RECOVERY, (member, tag, fields) -> {
            Request holder = requests.get(fields.getLong());
            site.reply(member, tag, holder != null && site.context.waits().isInRecovery(holder.thread) ? 1 : 0);
        });
    }

    private void onTurn(long entry) {
        Request request = requests.get(entry);
        if (request != null) {
            request.turn = true;
            LockSupport.unpark(request.thread);
            site.parts.engine().signal();
        }
    }

    /** Waits for a lock; null after the timeout. Whenever it does not return one, it leaves the queue. */
    @Nullable
    Grant acquire(int member, LockType type, long timeoutNs) {
        long entry = LockTable.entry(site.context.rank(), tickets.incrementAndGet(), type == LockType.EXCLUSIVE);
        Request request = new Request(member, entry, timeoutNs);
        Grant grant = null;
        requests.put(entry, request);
        try {
            grant = request.await();
            return grant;
        } finally {
            request.leaveLines();
            if (grant == null) {
                request.withdraw();
            }
        }
    }

    /**
     * Releases a lock. Never throws.
     *
     * @param used whether the program got the epoch, and with it the news of a failed holder
     */
    void release(Grant grant, boolean used) {
        requests.remove(grant.entry);
        tables.release(grant.member, grant.entry, used);
    }

    void onPeerFailure(int worldRank) {
        tables.onPeerFailure(worldRank);
    }

    /** One thread's request. Only that thread calls it. */
    private final class Request {
        final Thread thread = Thread.currentThread();
        /** Whether it has been told of its turn since it last asked. */
        volatile boolean turn;

        private final int member;
        private final Target target;
        private final long entry;
        private final long timeoutNs;
        private final long startNs = System.nanoTime();
        private final Lines waiters;
        private @Nullable WaitLine line;
        /** Whether the table has, or may have, its entry. */
        private boolean inTable;

        private long backOffNs = 1_000;

        Request(int member, long entry, long timeoutNs) {
            this.member = member;
            this.target = site.target(member);
            this.entry = entry;
            this.timeoutNs = timeoutNs;
            this.waiters = lines.computeIfAbsent(member, _ -> new Lines(new WaitLine(), new WaitLine()));
        }

        @Nullable
        Grant await() {
            if (!waiters.overflow.isEmpty() && !awaitPlace()) {
                return null;
            }
            boolean queued = false;
            while (true) {
                site.checkUsable();
                turn = false;
                inTable = true;
                LockTable.Answer answer = tables.ask(member, entry, queued, Math.max(left(ANSWER_NS), RECHECK_NS));
                if (answer == null) {
                    return null;
                }
                queued = answer == LockTable.Answer.QUEUED || (queued && answer == LockTable.Answer.TRY_AGAIN);
                boolean again;
                switch (answer) {
                    case QUEUED -> again = awaitTurn();
                    case FULL -> again = awaitPlace();
                    // A busy mutex says nothing about the lock, so even a zero timeout outlasts it.
                    case TRY_AGAIN -> again = backOff(left(RECHECK_NS));
                    default -> {
                        return new Grant(member, entry, answer == LockTable.Answer.GRANTED_AFTER_FAILURE);
                    }
                }
                if (!again) {
                    return null;
                }
            }
        }

        /** Returns what is left of the timeout, had it been at least that long. */
        private long left(long atLeastNs) {
            return Math.max(timeoutNs, atLeastNs) - (System.nanoTime() - startNs);
        }

        private boolean isOver() {
            return turn || !site.isUsable() || target.refusal() != null;
        }

        /** Each of these three returns false if the timeout has passed, and true if it is time to ask again. */
        private boolean awaitTurn() {
            WaitLine queued = moveTo(waiters.queued);
            long leftNs = queued.awaitFirst(this::isOver, Math.min(left(0), RECHECK_NS * queued.size()));
            if (!site.parts.engine().await(this::isOver, Math.min(leftNs, RECHECK_NS), true)) {
                checkHolders();
            }
            return turn || left(0) > 0;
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
                site.parts.engine().await(this::isOver, Math.min(leftNs, backOffNs), true);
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

        void leaveLines() {
            if (line != null) {
                line.leave();
            }
        }

        /** After a failure, throws it if a holder's thread has gone into a close or a shrink that waits for this rank. */
        private void checkHolders() {
            if (!site.context.waits().isAwaitedInRecovery()) {
                return;
            }
            for (LongBuffer holders = tables.holders(member, ANSWER_NS); holders.hasRemaining(); ) {
                long holder = holders.get();
                Fault failure = site.context.waits().recoveryOf(LockTable.memberOf(holder));
                ByteBuffer reply = failure == null
                        ? null
                        : tables.await(
                                site.call(LockTable.memberOf(holder), Site.Topic.HELD_IN_RECOVERY, holder), ANSWER_NS);
                if (failure != null && reply != null && reply.getLong() != 0) {
                    throw site.parts.roster().report(failure);
                }
            }
        }

        void withdraw() {
            requests.remove(entry);
            if (inTable && target.isIdle()) {
                tables.release(member, entry, false);
            } else if (inTable) {
                tables.releaseLater(member, entry, false);
            }
        }
    }
}
