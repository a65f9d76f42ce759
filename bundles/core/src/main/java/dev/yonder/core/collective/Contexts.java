package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.member.Roster;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Port;
import dev.yonder.core.route.Routes;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** This rank's contexts, the collective messages that have come for them, and the ones that are broken. Thread-safe. */
public final class Contexts {
    static final long WORLD_ID = 1;
    /** The whole job again, for the wait at its end. */
    static final long LEAVE_ID = 2;

    final Engine engine;
    final Roster roster;
    final Routes routes;
    final Messenger messenger;
    final Mailbox mailbox = new Mailbox();
    final DeadlockProbes probes;
    /** Weak, so that a communicator needs no closing. */
    private final Map<Long, WeakReference<Context>> known = new ConcurrentHashMap<>();

    private final Map<Long, Breakage> broken = new ConcurrentHashMap<>();
    private final Context world;
    private final Context leave;
    private volatile int sweepAt = 64;

    private record Breakage(long fromSequence, Fault fault) {}

    public Contexts(Engine engine, Roster roster, Routes routes, Messenger messenger) {
        this.engine = engine;
        this.roster = roster;
        this.routes = routes;
        this.messenger = messenger;
        probes = new DeadlockProbes(this);
        int[] everyone = IntStream.range(0, roster.size()).toArray();
        world = create(WORLD_ID, everyone);
        leave = create(LEAVE_ID, everyone);
        messenger.open(Port.COLLECTIVE, mailbox);
        messenger.open(Port.PROBE, probes);
        messenger.open(Port.ENTERED, this::onAskedIfClosing);
        messenger.open(Port.BROKEN, (_, id, body) -> {
            ByteBuffer fields = ByteBuffer.wrap(body);
            breakFrom(id, fields.getLong(), UTF_8.decode(fields).toString());
        });
    }

    public Context world() {
        return world;
    }

    Context create(long id, int[] members) {
        if (known.size() >= sweepAt) {
            known.values().removeIf(reference -> reference.refersTo(null));
            sweepAt = 2 * known.size() + 64;
        }
        Context context = new Context(this, id, members);
        known.put(id, new WeakReference<>(context));
        return context;
    }

    @Nullable
    Context find(long id) {
        WeakReference<Context> reference = known.get(id);
        return reference == null ? null : reference.get();
    }

    /** Makes a context's collectives fail from one of them on, on every rank. */
    void breakFrom(long id, long sequence, String why) {
        engine.run(() -> {
            Breakage earlier = broken.get(id);
            if (earlier == null || sequence < earlier.fromSequence) {
                broken.put(id, new Breakage(sequence, new Fault(ErrorCode.COLLECTIVE_MISMATCH, why)));
                byte[] text = why.getBytes(UTF_8);
                messenger.noteNeighbours(
                        Port.BROKEN,
                        id,
                        ByteBuffer.allocate(Long.BYTES + text.length)
                                .putLong(sequence)
                                .put(text)
                                .array());
            }
        });
    }

    @Nullable
    Fault breakage(long id, long sequence) {
        Breakage breakage = broken.isEmpty() ? null : broken.get(id);
        return breakage != null && sequence >= breakage.fromSequence ? breakage.fault : null;
    }

    /** A barrier while all members live. After a failure their counts of collectives may differ, so each asks every other. */
    void close(Context context, String name) {
        engine.run(() -> {
            context.closing = true;
            context.askers.forEach(asker -> messenger.reply((int) asker[0], asker[1], Messenger.empty()));
            context.askers.clear();
        });
        try {
            Collective.run(context, name, Context.Purpose.CLOSE, Collective::synchronise);
        } catch (YonderException e) {
            if (e.code() != ErrorCode.PEER_FAILED) {
                context.abandon("rank " + roster.rank() + " has given up " + name + ": " + e.getMessage());
                throw e;
            }
            awaitSurvivors(context, name);
        } finally {
            known.remove(context.id);
            mailbox.discard(context.id);
        }
    }

    private void awaitSurvivors(Context context, String name) {
        byte[] question = ByteBuffer.allocate(Long.BYTES).putLong(context.id).array();
        for (int member = 0; member < context.size(); member++) {
            if (member != context.rank() && !context.hasFailed(member)) {
                Promise<byte[]> answer = messenger.call(context.worldRank(member), Port.ENTERED, question);
                context.await(
                        member,
                        () -> answer.hasEnded() || breakage(context.id, Long.MAX_VALUE) != null,
                        name,
                        Context.Purpose.CLOSE,
                        false,
                        false);
            }
        }
    }

    private void onAskedIfClosing(int source, long tag, byte[] body) {
        Context context = find(ByteBuffer.wrap(body).getLong());
        if (context == null || context.closing) {
            messenger.reply(source, tag, Messenger.empty());
        } else {
            context.askers.add(new long[] {source, tag});
        }
    }

    /** Waits until every live rank is leaving. Returns the mismatch if peers had called a collective that this rank did not. */
    public @Nullable Fault leave() {
        try {
            close(leave, "Yonder.close");
        } catch (YonderException e) {
            return Fault.of(e);
        }
        return mailbox.unanswered(id -> {
            Context context = find(id);
            return context != null && context.firstFailure() == null;
        });
    }
}
