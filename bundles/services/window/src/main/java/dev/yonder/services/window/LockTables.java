package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Promise;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Works each target's {@link LockTable}, directly or by message, and serves this rank's own. Thread-safe. */
@SuppressWarnings("EnumOrdinal") // Answers travel as ordinals; the wire version covers them.
final class LockTables {
    private static final long RETRY_NS = 500_000;
    private static final long UNREACHABLE_RETRY_NS = 200_000_000;

    private final Site site;
    private final LockTable own;
    private final LongConsumer onTurn;
    private final Map<Integer, Optional<LockTable>> mapped = new ConcurrentHashMap<>();

    /** Takes who hears, on any thread, that the turn of one of this rank's entries has come. */
    LockTables(Site site, LongConsumer onTurn) {
        this.site = site;
        this.onTurn = onTurn;
        own = Objects.requireNonNull(site.layout.lockTable(site.context.rank()));
        site.on(
                Site.Topic.LOCK,
                (member, tag, fields) -> site.reply(
                        member,
                        tag,
                        own.ask(fields.getLong(), fields.getLong() != 0).ordinal()));
        site.on(
                Site.Topic.UNLOCK,
                (member, tag, fields) ->
                        site.reply(member, tag, tell(own.release(fields.getLong(), fields.getLong() != 0)) ? 1 : 0));
        site.on(Site.Topic.HOLDERS, (member, tag, _) -> site.reply(member, tag, own.holders()));
        site.on(Site.Topic.GRANTED, (_, _, fields) -> onTurn.accept(fields.getLong()));
    }

    /** As {@link LockTable#ask}. Returns null if the target does not answer in time. */
    LockTable.@Nullable Answer ask(int member, long entry, boolean queued, long timeoutNs) {
        LockTable table = directTable(member);
        if (table == null) {
            ByteBuffer reply = await(site.call(member, Site.Topic.LOCK, entry, queued ? 1 : 0), timeoutNs);
            return reply == null ? null : LockTable.Answer.values()[(int) reply.getLong()];
        }
        try {
            return table.ask(entry, queued);
        } catch (IllegalStateException e) {
            site.checkOpen();
            throw e;
        }
    }

    /** Returns the entries that hold a target's lock, or none if it does not answer in time. */
    LongBuffer holders(int member, long timeoutNs) {
        ByteBuffer reply = await(site.call(member, Site.Topic.HOLDERS), timeoutNs);
        return reply == null ? LongBuffer.allocate(0) : reply.asLongBuffer();
    }

    /** Waits for a reply, interruptibly; null after the timeout. */
    @Nullable
    ByteBuffer await(Promise<byte[]> reply, long timeoutNs) {
        site.parts.engine().await(() -> reply.hasEnded() || !site.isUsable(), timeoutNs, true);
        site.checkUsable();
        return reply.hasEnded() ? site.fieldsOf(reply) : null;
    }

    /** As {@link LockTable#release}. Never throws: a target that is gone has no lock, and one out of reach is told later. */
    void release(int member, long entry, boolean used) {
        if (!tryRelease(member, entry, used)) {
            releaseLater(member, entry, used);
        }
    }

    /** The route's order keeps the release behind a request that is still on its way. */
    void releaseLater(int member, long entry, boolean used) {
        Thread.startVirtualThread(() -> {
            while (!tryRelease(member, entry, used) && !site.isClosed()) {
                LockSupport.parkNanos(UNREACHABLE_RETRY_NS);
            }
        });
    }

    private boolean tryRelease(int member, long entry, boolean used) {
        try {
            for (int attempt = 0; ; attempt++) {
                if (site.context.hasFailed(member)) {
                    return true;
                }
                LockTable table = site.isClosed() ? null : directTable(member);
                if (table != null
                        ? tell(table.release(entry, used))
                        : site.ask(member, Site.Topic.UNLOCK, entry, used ? 1 : 0)
                                        .getLong()
                                != 0) {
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
            return site.isClosed() && tryRelease(member, entry, used);
        }
    }

    /** Tells waiters that their turn has come. Returns false if the mutex was busy. */
    private boolean tell(long @Nullable [] next) {
        if (next == null) {
            return false;
        }
        for (long waiter : next) {
            if (LockTable.memberOf(waiter) == site.context.rank()) {
                onTurn.accept(waiter);
            } else {
                site.note(LockTable.memberOf(waiter), Site.Topic.GRANTED, waiter);
            }
        }
        return true;
    }

    /** Frees what a failed rank held here. Only the target does this, since only it knows that no more of its messages come. */
    void onPeerFailure(int worldRank) {
        int member = site.context.rankOf(worldRank);
        try {
            while (member >= 0 && !tell(own.removeFailed(member))) {
                LockSupport.parkNanos(RETRY_NS);
            }
        } catch (IllegalStateException _) {
            // The window has been freed.
        }
    }

    private @Nullable LockTable directTable(int member) {
        return site.target(member).isDirect()
                ? mapped.computeIfAbsent(member, _ -> Optional.ofNullable(site.layout.lockTable(member)))
                        .orElse(null)
                : null;
    }
}
