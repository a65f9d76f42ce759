package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Promise;
import dev.yonder.core.route.Target;
import dev.yonder.window.LockType;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Takes and releases the locks of a window's targets, and serves this rank's own {@link LockTable}. Thread-safe. */
@SuppressWarnings("EnumOrdinal") // Answers travel as ordinals; the wire version covers them.
final class Locks {
    /** A waiter is told when its turn comes. It also asks this often, since the teller may die first. */
    private static final long RECHECK_NS = 200_000_000;

    /** How long a target has to answer, however short the timeout. */
    private static final long ANSWER_NS = 2_000_000_000;

    private static final long RETRY_NS = 500_000;

    private final Site site;
    private final LockTable own;
    private final Map<Integer, Optional<LockTable>> tables = new ConcurrentHashMap<>();
    private final Map<Long, AtomicBoolean> waiters = new ConcurrentHashMap<>();
    private final AtomicLong tickets = new AtomicLong();

    /** A lock that is held. */
    record Grant(int member, long entry, boolean afterFailure) {}

    Locks(Site site) {
        this.site = site;
        own = Objects.requireNonNull(site.layout.lockTable(site.context.rank()));
        site.on(
                Site.Topic.LOCK,
                (member, tag, fields) ->
                        site.reply(member, tag, own.ask(fields.getLong()).ordinal()));
        site.on(
                Site.Topic.UNLOCK,
                (member, tag, fields) -> site.reply(member, tag, remove(own, fields.getLong()) ? 1 : 0));
        site.on(Site.Topic.GRANTED, (_, _, fields) -> {
            AtomicBoolean turn = waiters.get(fields.getLong());
            if (turn != null) {
                turn.set(true);
            }
        });
    }

    /** Waits for a lock; null after the timeout. Whenever it does not return one, it leaves the queue. */
    @Nullable
    Grant acquire(int member, LockType type, long timeoutNs) {
        long entry = LockTable.entry(site.context.rank(), tickets.incrementAndGet(), type == LockType.EXCLUSIVE);
        AtomicBoolean turn = new AtomicBoolean();
        Grant grant = null;
        waiters.put(entry, turn);
        try {
            grant = await(member, entry, turn, timeoutNs);
            return grant;
        } finally {
            waiters.remove(entry);
            if (grant == null && site.target(member).isIdle()) {
                release(member, entry);
            } else if (grant == null) {
                releaseLater(member, entry);
            }
        }
    }

    private @Nullable Grant await(int member, long entry, AtomicBoolean turn, long timeoutNs) {
        Target target = site.target(member);
        long startNs = System.nanoTime();
        while (true) {
            site.checkOpen();
            turn.set(false);
            LockTable.Answer answer =
                    ask(member, entry, Math.max(timeoutNs, ANSWER_NS) - (System.nanoTime() - startNs));
            if (answer == null) {
                return null;
            }
            if (answer == LockTable.Answer.GRANTED || answer == LockTable.Answer.GRANTED_AFTER_FAILURE) {
                return new Grant(member, entry, answer == LockTable.Answer.GRANTED_AFTER_FAILURE);
            }
            long waitedNs = System.nanoTime() - startNs;
            // A busy mutex says nothing about the lock, so even a zero timeout outlasts it.
            long leftNs = (answer == LockTable.Answer.QUEUED ? timeoutNs : Math.max(timeoutNs, RECHECK_NS)) - waitedNs;
            if (leftNs <= 0) {
                return null;
            }
            site.parts
                    .engine()
                    .await(
                            () -> turn.get() || site.isClosed() || target.refusal() != null,
                            Math.min(
                                    leftNs,
                                    answer == LockTable.Answer.QUEUED
                                            ? RECHECK_NS
                                            : Math.clamp(waitedNs / 8, 1_000, RECHECK_NS)),
                            true);
        }
    }

    /** Returns null if the target does not answer in time. */
    private LockTable.@Nullable Answer ask(int member, long entry, long timeoutNs) {
        LockTable table = directTable(member);
        if (table == null) {
            Promise<byte[]> reply = site.call(member, Site.Topic.LOCK, entry);
            boolean answered = site.parts.engine().await(reply::hasEnded, Math.max(timeoutNs, RECHECK_NS), true);
            site.checkOpen();
            return answered
                    ? LockTable.Answer.values()[
                            (int) ByteBuffer.wrap(reply.join()).getLong()]
                    : null;
        }
        try {
            return table.ask(entry);
        } catch (IllegalStateException e) {
            site.checkOpen();
            throw e;
        }
    }

    /** Releases a lock or leaves its queue. Never throws: a target that is gone has no lock, and one out of reach is told later. */
    void release(int member, long entry) {
        if (!tryRelease(member, entry)) {
            releaseLater(member, entry);
        }
    }

    /** The route's order keeps the release behind a request that is still on its way. */
    private void releaseLater(int member, long entry) {
        Thread.startVirtualThread(() -> {
            while (!tryRelease(member, entry) && !site.isClosed()) {
                LockSupport.parkNanos(RECHECK_NS);
            }
        });
    }

    private boolean tryRelease(int member, long entry) {
        try {
            for (int attempt = 0; ; attempt++) {
                LockTable table = site.isClosed() ? null : directTable(member);
                if (table != null
                        ? remove(table, entry)
                        : site.ask(member, Site.Topic.UNLOCK, entry).getLong() != 0) {
                    return true;
                }
                if (attempt < 100) {
                    Thread.yield();
                } else {
                    LockSupport.parkNanos(RETRY_NS);
                }
            }
        } catch (YonderException e) {
            return e.code() != ErrorCode.NO_BACKEND && e.code() != ErrorCode.OUTCOME_UNKNOWN;
        } catch (IllegalStateException _) {
            // Another thread has closed the window, so the target has to do it.
            return site.isClosed() && tryRelease(member, entry);
        }
    }

    private boolean remove(LockTable table, long entry) {
        return tell(table.remove(candidate -> candidate == entry, false));
    }

    private boolean tell(long @Nullable [] next) {
        if (next == null) {
            return false;
        }
        for (long waiter : next) {
            site.note(LockTable.memberOf(waiter), Site.Topic.GRANTED, waiter);
        }
        return true;
    }

    /** Frees what a failed rank held here. Only the target does this, since only it knows that no more of its messages come. */
    void onPeerFailure(int worldRank) {
        int member = site.context.rankOf(worldRank);
        try {
            while (member >= 0 && !tell(own.remove(entry -> LockTable.memberOf(entry) == member, true))) {
                LockSupport.parkNanos(RETRY_NS);
            }
        } catch (IllegalStateException _) {
            // The window has been freed.
        }
    }

    private @Nullable LockTable directTable(int member) {
        return site.target(member).isDirect()
                ? tables.computeIfAbsent(member, _ -> Optional.ofNullable(site.layout.lockTable(member)))
                        .orElse(null)
                : null;
    }
}
