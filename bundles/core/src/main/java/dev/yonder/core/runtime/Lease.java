package dev.yonder.core.runtime;

import dev.yonder.Communicator;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.core.Owner;
import dev.yonder.core.Parts;
import dev.yonder.core.collective.RankCommunicator;
import dev.yonder.core.memory.OwnedArena;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import dev.yonder.core.progress.SingleClose;
import dev.yonder.settings.Settings;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One program's or bundle's use of the rank, and what it has made. */
final class Lease implements Yonder, Owner {
    private static final Logger LOG = LoggerFactory.getLogger(Lease.class);
    private static final long MODEL_POLL_NS = 10_000_000;

    private final Leases leases;
    private final Parts parts;
    private final RankCommunicator world;
    private final Set<Resource> resources = new LinkedHashSet<>();
    private final Set<OwnedArena> arenas = ConcurrentHashMap.newKeySet();
    private final SingleClose closing = new SingleClose();
    private volatile boolean closed;
    private volatile boolean serving = true;

    Lease(Leases leases) {
        this.leases = leases;
        this.parts = leases.joined.parts();
        this.world = new RankCommunicator(leases.joined.contexts().world(), this);
    }

    @Override
    public Communicator world() {
        checkOpen();
        return world;
    }

    @Override
    public synchronized Arena newArena() {
        checkOpen();
        OwnedArena arena = parts.routes().arenas().create(arenas::remove);
        arenas.add(arena);
        return arena;
    }

    @Override
    public <T extends @Nullable Object> CompletableRequest<T> newRequest() {
        checkOpen();
        return new Promise<>(parts.engine());
    }

    @Override
    public void onPeerFailure(IntConsumer listener) {
        checkOpen();
        Objects.requireNonNull(listener, "listener");
        Runnable stop = listenForFailures(peer -> {
            if (!closed) {
                Awaited.marked(() -> listener.accept(peer)).run();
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
        return leases.joined.detector().listen(listener);
    }

    @Override
    public Parts parts() {
        return parts;
    }

    @Override
    public Settings settings() {
        return leases.node.settings;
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
        if (closed || leases.abandoned) {
            throw new YonderException(ErrorCode.CLOSED, "this Yonder has been closed");
        }
    }

    @Override
    public boolean isClosing() {
        return closed;
    }

    @Override
    public void checkServing() {
        if (!serving || leases.abandoned) {
            checkOpen();
        }
    }

    /** Waits for the grace period, since a container starts its bundles in any order. */
    @Override
    public <T> T factory(Class<T> type) {
        checkOpen();
        leases.models.startIfAbsent(type);
        for (long waitedNs = 0; waitedNs < leases.node.settings.grace().toNanos(); waitedNs += MODEL_POLL_NS) {
            if (parts.engine().await(() -> leases.models.find(type).isPresent(), MODEL_POLL_NS, false)) {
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
        if (leases.abandoned) {
            return;
        }
        Runnable free = Awaited.marked(() -> free(true));
        if (Awaited.isCaller()) {
            boolean _ = closing.tryRun(free);
        } else {
            closing.run(free);
        }
    }

    @Override
    public void abandon() {
        leases.abandoned = true;
        leases.node.stop();
        leases.leave();
    }

    /** The framework's close. It waits neither for other ranks' programs nor for another close, and logs what was lost. */
    void unget() {
        try {
            boolean _ = closing.tryRun(Awaited.marked(() -> free(false)));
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
        if (leases.abandoned) {
            serving = false;
            forEachResource(Resource::release, losses);
            arenas.forEach(arena -> attempt(arena::close, losses));
            return;
        }
        forEachResource(Resource::quiesce, losses);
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
                parts.routes().close();
            }
        } finally {
            serving = false;
            forEachResource(Resource::release, losses);
            arenas.forEach(arena -> attempt(arena::close, losses));
            if (leaving) {
                leases.leave();
            }
        }
        if (!losses.isEmpty()) {
            losses.stream().skip(1).forEach(losses.getFirst()::addSuppressed);
            throw losses.getFirst();
        }
    }

    /** Waits until every live rank is leaving. */
    private void awaitPeers(List<YonderException> losses) {
        leases.joined.contexts().quiesce();
        leases.joined.detector().announceLeaving();
        Fault mismatch = leases.joined.contexts().leave();
        if (mismatch != null) {
            losses.add(mismatch.exception());
        }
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
