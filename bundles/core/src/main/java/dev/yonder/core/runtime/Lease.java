package dev.yonder.core.runtime;

import dev.yonder.Communicator;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.Settings;
import dev.yonder.core.Owner;
import dev.yonder.core.Parts;
import dev.yonder.core.collective.Team;
import dev.yonder.core.memory.OwnedArena;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One program's or bundle's use of the rank, and what it has made. */
final class Lease implements Yonder, Owner {
    private static final Logger LOG = LoggerFactory.getLogger(Lease.class);
    private static final long MODEL_POLL_NS = 10_000_000;

    private final Leases leases;
    private final Parts parts;
    private final Team world;
    private final Set<Resource> resources = new LinkedHashSet<>();
    private final Set<OwnedArena> arenas = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    Lease(Leases leases) {
        this.leases = leases;
        this.parts = leases.joined.parts();
        this.world = new Team(leases.joined.contexts().world(), this);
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
                listener.accept(peer);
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
        checkOpen();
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
        close(true);
    }

    /** Frees what the lease made. Only the program's own call may wait for other ranks' programs; the framework's never does. */
    void close(boolean byProgram) {
        List<Resource> owned;
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            owned = List.copyOf(resources).reversed();
        }
        List<YonderException> losses = new ArrayList<>();
        owned.forEach(resource -> attempt(resource::quiesce, losses));
        boolean leaving = leases.end(byProgram);
        try {
            if (leaving) {
                leases.joined.detector().announceLeaving();
                Fault mismatch = leases.joined.contexts().leave();
                if (mismatch != null) {
                    losses.add(mismatch.exception());
                }
                parts.routes().close();
            }
        } finally {
            owned.forEach(resource -> attempt(resource::release, losses));
            arenas.forEach(arena -> attempt(arena::close, losses));
            if (leaving) {
                leases.leave();
            }
        }
        if (!byProgram) {
            losses.forEach(loss -> LOG.warn("a stopped bundle's lease lost work: {}", loss.getMessage()));
        } else if (!losses.isEmpty()) {
            losses.stream().skip(1).forEach(losses.getFirst()::addSuppressed);
            throw losses.getFirst();
        }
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
