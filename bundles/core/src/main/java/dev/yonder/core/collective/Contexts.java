package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.failure.FailureDetector;
import dev.yonder.core.mailbox.Mailboxes;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import dev.yonder.settings.Settings;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** This rank's contexts, and what their collectives and messages share. Thread-safe. */
public final class Contexts {

    final ProgressEngine engine;
    final PeerTable peers;
    final Mesh mesh;
    final FailureDetector detector;
    /** How long a wait for a survivor goes on after a failure. */
    final Duration timeout;
    /** How long a suspected deadlock must last before it is broken. */
    final Duration cycleTimeout;

    final int firstSize;
    final ModelCounters collectiveCounts;
    final ModelCounters messageCounts;

    final Mailboxes mailboxes;
    final AsyncQueues asyncQueues;
    final Messages messages = new Messages(this);
    final ShrinkViews views = new ShrinkViews();
    final DeadlockProbes probes = new DeadlockProbes(this);
    final WaitCycles cycles = new WaitCycles(this);
    final ContextErrors errors = new ContextErrors(this);
    final Recoveries recoveries = new Recoveries(this);
    /** Weak, so that a communicator needs no closing. */
    private final Map<Long, WeakReference<LocalContext>> known = new ConcurrentHashMap<>();

    private volatile LocalContext world;

    /** The ranks that wait for each other at the job's end. */
    private volatile LocalContext leave;

    private volatile int sweepAt = 64;

    /** For one of a job's first ranks. */
    public Contexts(LocalMesh mesh, Settings settings) {
        this(
                mesh,
                settings,
                mesh.peers.size(),
                1,
                IntStream.range(0, mesh.peers.size()).toArray());
    }

    Contexts(LocalMesh mesh, Settings settings, int firstSize, long worldId, int[] members) {
        this.firstSize = firstSize;
        this.mesh = mesh;
        this.engine = mesh.engine;
        this.peers = mesh.peers;
        this.detector = mesh.detector;
        timeout = settings.timeout();
        cycleTimeout = settings.cycleTimeout();
        collectiveCounts = engine.counters().of(ModelKind.COLLECTIVE);
        messageCounts = engine.counters().of(ModelKind.MESSAGE);
        mailboxes = new Mailboxes(mesh, firstSize, messages);
        asyncQueues = new AsyncQueues(engine, mailboxes);
        world = create(worldId, members, null);
        leave = create(-worldId, members, null);
        mesh.openPort(Ports.SHRINK_VIEW, views);
        mesh.openPort(Ports.PROBE, probes);
        mesh.openPort(Ports.WAIT_CYCLE, cycles);
        mesh.openPort(Ports.RECOVERY, recoveries);
        mesh.openPort(Ports.CONTEXT_ERROR, errors);
        detector.onNoQuorum(this::breakAll);
    }

    private void breakAll(Fault noQuorum) {
        for (long id : known.keySet()) {
            LocalContext context = find(id);
            if (context != null) {
                context.breakBy(new ContextError(0, noQuorum));
            }
        }
    }

    /** Returns their progress tasks, which must run after the routes and in this order. */
    public List<Progress.Task> tasks() {
        return List.of(mailboxes, messages, asyncQueues);
    }

    public LocalContext world() {
        return world;
    }

    void replaceWorld(LocalContext next) {
        world = next;
    }

    /** Makes a context's members the ones that wait for each other at the end. A rank that waits for the earlier ones is let go. */
    void leaveWith(LocalContext members) {
        LocalContext earlier = leave;
        leave = create(-members.id, members.serials(), null);
        if (IntStream.of(earlier.serials()).anyMatch(peers::isLeaving)) {
            earlier.revoke();
        }
        enterClose(earlier);
    }

    LocalContext create(long id, int[] members, @Nullable LocalContext parent) {
        if (known.size() >= sweepAt) {
            known.forEach((other, reference) -> {
                if (reference.refersTo(null)) {
                    forget(other);
                }
            });
            sweepAt = 2 * known.size() + 64;
        }
        LocalContext context = new LocalContext(this, id, members, parent);
        known.put(id, new WeakReference<>(context));
        errors.claim(context);
        return context;
    }

    private void forget(long id) {
        known.remove(id);
        views.discard(id);
        mailboxes.discard(id);
        engine.run(() -> messages.discard(id));
    }

    @Nullable
    LocalContext find(long id) {
        WeakReference<LocalContext> reference = known.get(id);
        return reference == null ? null : reference.get();
    }

    /** From now on no other member's close waits for this rank. */
    void enterClose(LocalContext context) {
        context.closing = true;
        recoveries.onEntered(context);
    }

    /** Closes a context. A stopping bundle that has waited long enough has revoked it, and goes on without the other members. */
    void close(LocalContext context, String name) {
        try {
            closeTogether(context, name);
        } catch (YonderException e) {
            if (e.code() != ErrorCode.CLOSED || context.revocation() == null) {
                throw e;
            }
        }
    }

    /** A barrier while the context is sound. After a failure the counts of collectives may differ, so each asks every other. */
    private void closeTogether(LocalContext context, String name) {
        enterClose(context);
        if (context.waits().hasMismatched()) {
            // The mismatch has brought its thread here, so every member that is closing takes part in it.
            context.breakFrom(context.sequence(), peers.ownName() + " waited for a rank that had gone into " + name);
        }
        try {
            recoveries.barrier(context, Recoveries.CLOSE, name);
            // After a failure more messages may come, so it then stays known until it is collected.
            forget(context.id);
        } catch (YonderException e) {
            if (e.code() == ErrorCode.NO_QUORUM) {
                return;
            }
            if (e.code() != ErrorCode.PEER_FAILED && e.code() != ErrorCode.REVOKED) {
                context.abandon(peers.ownName() + " has given up " + name + ": " + e.getMessage());
                throw e;
            }
            Fault fault = recoveries.awaitSurvivors(context, Recoveries.CLOSE, name);
            if (fault != null) {
                throw peers.reported.report(fault);
            }
        }
    }

    /** Before the rank says that it is leaving: finishes its async collectives, and lets the targets see its sends. */
    public void quiesce() {
        asyncQueues.awaitAll();
        messages.postAll();
    }

    /**
     * Waits until every live rank is leaving. Returns the mismatch if peers had called a collective that this rank did not, or
     * else why one of its sends was lost.
     */
    public @Nullable Fault leave() {
        try {
            close(leave, "Yonder.close");
        } catch (YonderException e) {
            return Fault.of(e);
        }
        OptionalInt caller = mailboxes.findUnanswered(id -> {
            LocalContext context = find(id);
            return context != null
                    && !context.closing
                    && !context.hasLeftBroken()
                    && context.firstFailure() == null
                    && context.failure() == null
                    && context.revocation() == null;
        });
        Fault lost = messages.finish();
        return caller.isEmpty()
                ? lost
                : peers.fault(
                        caller.getAsInt(),
                        ErrorCode.COLLECTIVE_MISMATCH,
                        peers.name(caller.getAsInt()) + " called a collective, while this rank closed Yonder");
    }

    /** Without the progress lock, once the routes have closed: fails what is under way, and frees the mailboxes. */
    public void stop() {
        engine.run(() -> {
            messages.close();
            asyncQueues.close();
        });
        mailboxes.close();
    }

    /** As a lease's bundle stops: ends its receives, and waits a while for its sends on its own contexts. Throws if any are left. */
    public void stopLease(Object lease, List<LocalContext> own, String why, Duration limit) {
        long left = messages.stopLease(lease, own, why, limit);
        if (left > 0) {
            throw new YonderException(ErrorCode.CLOSED, why + ", and " + left + " of its sends had not been received");
        }
    }
}
