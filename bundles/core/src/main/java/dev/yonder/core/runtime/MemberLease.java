package dev.yonder.core.runtime;

import dev.yonder.Communicator;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.collective.LocalContext;
import dev.yonder.core.collective.RankCommunicator;
import dev.yonder.core.memory.PinnableArena;
import dev.yonder.core.origin.MeshPeer;
import dev.yonder.internal.SingleClose;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One program's or bundle's use of the rank, and what it has made. */
final class MemberLease implements Yonder, Lease, RankCommunicator.Holder {
    private static final Logger LOG = LoggerFactory.getLogger(MemberLease.class);
    private static final long MODEL_POLL_NS = 10_000_000;
    /** Bound in the threads that a lease's close may be waiting for. */
    private static final ScopedValue<Boolean> AWAITED_BY_CLOSE = ScopedValue.newInstance();

    private final Leases leases;
    private final Rank rank;

    private final Set<Resource> resources = new LinkedHashSet<>();
    private final Set<PinnableArena> arenas = ConcurrentHashMap.newKeySet();

    /** The communicators that were made through it. Guarded by this. */
    private final Set<LocalContext> communicators = Collections.newSetFromMap(new WeakHashMap<>());

    private final SingleClose closing = new SingleClose();
    private volatile RankCommunicator world;
    private volatile boolean closed;
    private volatile boolean serving = true;

    MemberLease(Leases leases) {
        this.leases = leases;
        this.rank = leases.rank;
        this.world = new RankCommunicator(leases.contexts.world(), this);
    }

    @Override
    public Communicator world() {
        checkOpen();
        RankCommunicator known = world;
        return known.isOf(leases.contexts.world()) ? known : renewWorld();
    }

    private synchronized Communicator renewWorld() {
        LocalContext current = leases.contexts.world();
        if (!world.isOf(current)) {
            world = new RankCommunicator(current, this);
        }
        return world;
    }

    @Override
    public Communicator regroup(int size, Duration timeout) {
        checkOpen();
        rank.regroup(size, Objects.requireNonNull(timeout, "timeout"));
        return world();
    }

    @Override
    public Peer self() {
        checkOpen();
        return rank.mesh.peer(rank.mesh.peers.location());
    }

    @Override
    public void onLoss(Peer peer, Runnable listener) {
        checkOpen();
        Objects.requireNonNull(listener, "listener");
        Mesh.Location location = MeshPeer.locationOf(peer);
        LossWatch watch = adopt(new LossWatch());
        watch.cancelBy(rank.mesh.onLoss(
                location,
                () -> startListener("the loss of " + peer, () -> {
                    disown(watch);
                    if (!closed) {
                        awaitedByClose(listener).run();
                    }
                })));
    }

    /** One call of {@link #onLoss}, until its listener runs. */
    private static final class LossWatch implements Resource {
        private final CompletableFuture<Runnable> cancel = new CompletableFuture<>();

        void cancelBy(Runnable action) {
            cancel.complete(action);
        }

        @Override
        public void release() {
            var _ = cancel.thenAccept(Runnable::run);
        }
    }

    @Override
    public synchronized Arena newArena() {
        checkOpen();
        PinnableArena arena = rank.mesh.routes.memory.arenas.create(arenas::remove);
        arenas.add(arena);
        return arena;
    }

    @Override
    public <T extends @Nullable Object> CompletableRequest<T> newRequest() {
        checkOpen();
        return new Promise<>(rank.engine);
    }

    @Override
    public void onPeerFailure(IntConsumer listener) {
        checkOpen();
        Objects.requireNonNull(listener, "listener");
        Runnable stop = listenForFailures(peer -> {
            if (!closed) {
                awaitedByClose(() -> listener.accept(rank.mesh.peers.rank(peer)))
                        .run();
            }
        });
        try {
            own(stop::run);
        } catch (YonderException e) {
            stop.run();
            throw e;
        }
    }

    @Override
    public Runnable listenForFailures(IntConsumer listener) {
        return rank.mesh.onFailure(
                peer -> startListener("the failure of " + rank.mesh.peers.name(peer), () -> listener.accept(peer)));
    }

    private static void startListener(String event, Runnable listener) {
        Thread.ofPlatform().daemon().name("yonder-peer-failure").start(() -> {
            try {
                listener.run();
            } catch (RuntimeException e) {
                LOG.warn("a listener for {} threw", event, e);
            }
        });
    }

    @Override
    public Runnable awaitedByClose(Runnable task) {
        return () -> ScopedValue.where(AWAITED_BY_CLOSE, true).run(task);
    }

    @Override
    public Mesh mesh() {
        return rank.mesh;
    }

    @Override
    public Mesh openMesh(Settings settings, JobKey key, InetAddress address) throws IOException {
        return rank.openMesh(settings, key, address);
    }

    @Override
    public Progress progress() {
        return rank.engine;
    }

    @Override
    public JobRoute.Backends backends() {
        return rank.backends;
    }

    @Override
    public Settings settings() {
        return rank.settings;
    }

    @Override
    public synchronized void own(Resource resource) {
        checkServing();
        resources.add(resource);
    }

    @Override
    public synchronized void disown(Resource resource) {
        resources.remove(resource);
    }

    @Override
    public void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "this Yonder has been closed");
        }
    }

    @Override
    public boolean isClosing() {
        return closed;
    }

    @Override
    public void checkServing() {
        if (!serving) {
            checkOpen();
        }
    }

    /** Waits for the grace period, since a container starts its bundles in any order. */
    @Override
    public <T> T factory(Class<T> type) {
        checkOpen();
        if (type == Lease.class) {
            return type.cast(this);
        }
        Optional<T> active = leases.models.find(type);
        if (active.isPresent()) {
            return active.get();
        }
        leases.models.startIfAbsent(type);
        for (long waitedNs = 0; waitedNs < rank.settings.grace().toNanos(); waitedNs += MODEL_POLL_NS) {
            if (rank.engine.await(() -> leases.models.find(type).isPresent(), MODEL_POLL_NS, false)) {
                break;
            }
        }
        return leases.models
                .find(type)
                .orElseThrow(() -> new YonderException(
                        ErrorCode.NO_BACKEND, "the bundle services-" + Models.nameOf(type) + " is not active"));
    }

    @Override
    public void close() {
        Runnable free = awaitedByClose(() -> free(true));
        if (AWAITED_BY_CLOSE.isBound()) {
            boolean _ = closing.tryRun(free);
        } else {
            closing.run(free);
        }
    }

    /** The framework's close. It waits neither for other ranks' programs nor for another close, and logs what was lost. */
    void unget() {
        try {
            boolean _ = closing.tryRun(awaitedByClose(() -> free(false)));
        } catch (YonderException e) {
            Stream.concat(Stream.of(e), Stream.of(e.getSuppressed()))
                    .forEach(loss -> LOG.warn("a stopped bundle's lease lost work: {}", loss.getMessage()));
        }
    }

    private void free(boolean byProgram) {
        synchronized (this) {
            closed = true;
        }
        List<YonderException> losses = new ArrayList<>();
        forEachResource(Resource::quiesce, losses);
        if (!byProgram || !rank.settings.leaveOnClose()) {
            leases.stopping.describeStop(this).ifPresent(why -> desertPeers(why, losses));
        }
        boolean leaving = leases.endIfLeaving(byProgram);
        try {
            if (leaving) {
                awaitPeers(losses);
                finishWork(losses);
            } else {
                // It counts as open meanwhile, so that no other lease closes the routes under its work.
                finishWork(losses);
                leaving = leases.end(byProgram);
                if (leaving) {
                    awaitPeers(losses);
                }
            }
            if (leaving) {
                rank.closeRoutes();
            }
        } finally {
            releaseAll(losses);
            if (leaving) {
                leases.leave();
            }
        }
        if (!losses.isEmpty()) {
            losses.stream().skip(1).forEach(losses.getFirst()::addSuppressed);
            throw losses.getFirst();
        }
    }

    /** Tells the other ranks that this lease's windows and communicators are gone. */
    private void desertPeers(String why, List<YonderException> losses) {
        List<LocalContext> made;
        synchronized (this) {
            made = List.copyOf(communicators);
        }
        forEachResource(resource -> resource.revoke(why), losses);
        attempt(() -> leases.contexts.stopLease(this, made, why, rank.settings.stopGrace()), losses);
        if (!made.isEmpty()) {
            // The news may go round by other ranks, and so pass messages that are still on their way.
            rank.flushBeforeStop();
        }
        made.forEach(context -> attempt(() -> context.desert(why), losses));
    }

    @Override
    public synchronized void onMade(LocalContext made) {
        communicators.add(made);
    }

    void releaseAll(List<YonderException> losses) {
        serving = false;
        forEachResource(Resource::release, losses);
        arenas.forEach(arena -> attempt(arena::close, losses));
        leases.forget(this);
    }

    @Override
    public void abandon() {
        if (leases.isUnfinished(this)) {
            awaitedByClose(leases::abandon).run();
        }
    }

    /** The first step of being abandoned. A later close does nothing. */
    synchronized void refuseCalls() {
        closed = true;
        serving = false;
        boolean _ = closing.tryRun(() -> {});
    }

    /** The second step, once the routes have closed: drops unfinished work, and unmaps the peers' memory. */
    void dropWork() {
        List<YonderException> ignored = new ArrayList<>();
        forEachResource(Resource::abandon, ignored);
        forEachResource(
                resource -> {
                    if (!(resource instanceof LocalResource)) {
                        disown(resource);
                        resource.release();
                    }
                },
                ignored);
    }

    /** Waits until every live rank is leaving. */
    private void awaitPeers(List<YonderException> losses) {
        leases.contexts.quiesce();
        rank.mesh.detector.announceLeaving();
        Fault mismatch = leases.contexts.leave();
        if (mismatch != null) {
            losses.add(mismatch.exception());
        }
        // From now on a peer's end is the job's, and needs no vote.
        rank.mesh.peers.markAllLeaving();
    }

    private void finishWork(List<YonderException> losses) {
        forEachResource(Resource::stopServing, losses);
        serving = false;
        forEachResource(Resource::drain, losses);
    }

    private void forEachResource(Consumer<Resource> step, List<YonderException> losses) {
        List<Resource> owned;
        synchronized (this) {
            owned = List.copyOf(resources).reversed();
        }
        owned.forEach(resource -> attempt(() -> step.accept(resource), losses));
    }

    private static void attempt(Runnable step, List<YonderException> losses) {
        try {
            step.run();
        } catch (YonderException e) {
            losses.add(e);
        } catch (IllegalStateException e) {
            LOG.debug("closing a lease: {}", e.toString());
        }
    }
}
