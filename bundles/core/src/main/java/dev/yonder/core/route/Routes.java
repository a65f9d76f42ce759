package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.link.Connection;
import dev.yonder.core.link.ControlPort;
import dev.yonder.core.link.Links;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.memory.MeshMemory;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.rdma.NicAtomics;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.counters.Labels;
import dev.yonder.settings.Settings;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A mesh's routes to the peers in use, and what they share. One to a member of the table is made on first use, by either end, and lasts. */
public final class Routes implements Progress.Task {
    public final ProgressEngine engine;
    public final PeerTable peers;
    public final OperationRing ring;
    public final MeshMemory memory;
    public final Ports ports;
    public final Links links;
    final NicAtomics nicAtomics;
    final LocalAccess localAccess;
    final boolean direct;
    final ActiveRoutes active;
    final Outsiders outsiders;

    /** The value of the counters' label for this mesh. */
    private final String meshLabel;

    private final Map<Integer, PeerRoute> bySerial = new ConcurrentHashMap<>();

    // Guarded by the progress lock.
    private final List<PeerRoute> inUse = new ArrayList<>();
    private final Map<Integer, PeerCounters> countersByRank = new HashMap<>();
    private IntConsumer onOpened = _ -> {};
    private @Nullable Fault closed;
    private @Nullable IntFunction<FrameHandler> mailboxHandlers;

    public Routes(
            ProgressEngine engine,
            PeerTable peers,
            Transports transports,
            ControlPort control,
            JobKey key,
            Settings settings,
            Neighbours neighbours) {
        this.engine = engine;
        this.peers = peers;
        meshLabel = peers.isJob() ? Labels.JOB : engine.counters().nextMesh();
        outsiders = new Outsiders(this, countersOf(PeerEntry.OUTSIDER, "outsiders"));
        ports = new Ports();
        active = new ActiveRoutes(engine);
        direct = settings.direct();
        ring = new OperationRing(engine);
        memory = new MeshMemory(
                engine,
                peers,
                transports.registered,
                neighbours,
                settings.timeout().toNanos(),
                this::awaitOperationsOn);
        links = new Links(engine, transports, peers, key, settings, control, peer -> to(peer).connection(), outsiders);
        localAccess = new LocalAccess(memory, memory.locks, memory.copier);
        nicAtomics = new NicAtomics(peers, memory.registered);
    }

    /** Sets the listener for each new route to another member. It is called with the progress lock held. */
    public void onOpened(IntConsumer listener) {
        onOpened = listener;
    }

    /** Sets the source of the handler for each peer's mailbox frames. Call it before the mesh starts. */
    public void onMailboxFrames(IntFunction<FrameHandler> handlers) {
        mailboxHandlers = handlers;
    }

    /** The caller holds the progress lock. */
    FrameHandler mailboxHandler(PeerEntry peer) throws ProtocolException {
        if (mailboxHandlers == null || peer.isOutsider()) {
            throw new ProtocolException("a frame for a mailbox, of which there are none here");
        }
        return mailboxHandlers.apply(peer.serial());
    }

    /** Any thread: returns the route to a member, and starts to connect if there was none. */
    public PeerRoute to(int peer) {
        PeerRoute route = bySerial.get(peer);
        return route != null ? route : engine.call(() -> open(peer));
    }

    /** Any thread: returns the route to any member. */
    public PeerRoute to(Mesh.Location location) {
        int serial = peers.serialOf(location.id());
        return serial == PeerEntry.OUTSIDER ? outsiders.to(location) : to(serial);
    }

    /** Caller holds the progress lock. Returns why the routes have closed, or null. */
    @Nullable
    Fault closed() {
        return closed;
    }

    /** The caller holds the progress lock. */
    PeerCounters countersOf(int rank, String name) {
        PeerCounters counters = countersByRank.computeIfAbsent(
                rank,
                _ -> new PeerCounters(engine.counters(), meshLabel, peers.isJob() ? Integer.toString(rank) : name));
        if (closed != null) {
            counters.group.close();
        }
        return counters;
    }

    /** Caller holds the progress lock. Says that a rank has a new member, to which there is no route yet. */
    public void onSuccessor(int rank) {
        Optional.ofNullable(countersByRank.get(rank)).ifPresent(counters -> counters.setState("unused"));
    }

    private PeerRoute open(int peer) {
        PeerRoute route = bySerial.get(peer);
        if (route == null) {
            route = new PeerRoute(this, peers.describe(peer));
            inUse.add(route);
            Fault fault = closed != null ? closed : peers.whyUnreachable(peer);
            if (fault != null) {
                route.close(fault, fault);
            }
            bySerial.put(peer, route);
            if (peers.isCutOff(peer)) {
                route.connection().cutOff();
            } else if (fault == null && peer != peers.self()) {
                engine.post(route.connection()::review);
                onOpened.accept(peer);
            }
        }
        return route;
    }

    /** Caller holds the progress lock. Returns the other ranks that have a route. */
    public int[] peersInUse() {
        return inUse.stream()
                .mapToInt(route -> route.entry.serial())
                .filter(peer -> peer != peers.self())
                .toArray();
    }

    /** Without the progress lock: waits until every operation submitted so far has ended, however it ends. */
    public void awaitIdle() {
        ring.awaitDrained();
        engine.call(active::list).forEach(route -> route.awaitAll(PeerRoute.Stage.COMPLETED));
        engine.call(() -> Stream.concat(active.list().stream(), outsiders.inSession().stream())
                        .toList())
                .forEach(route -> route.receipts.awaitAll(engine));
    }

    private void awaitOperationsOn(MemorySegment.Scope scope) {
        ring.awaitDrained();
        Map<PeerRoute, Long> goals = engine.call(() ->
                active.list().stream().collect(Collectors.toMap(route -> route, route -> route.lastUseOf(scope))));
        goals.forEach((route, goal) -> engine.await(() -> route.completed >= goal));
    }

    @Override
    public int work(boolean thorough) {
        int work = nicAtomics.work() + active.work();
        if (work > 0) {
            engine.poller().noteTraffic();
        }
        return work;
    }

    @Override
    public boolean arm() {
        return !active.isBusy();
    }

    @Override
    public void tick(long elapsedNs) {
        memory.borrowed.tick(elapsedNs);
        outsiders.tick(elapsedNs);
    }

    /** Caller holds the progress lock. Receives what a peer sent before it failed. */
    public void drain(int peer) {
        links.work(true);
        PeerRoute route = bySerial.get(peer);
        if (route != null) {
            route.drain();
        }
    }

    /** Caller holds the progress lock. Returns the connection to another member, or null if it has not been used. */
    public @Nullable Connection findConnection(int peer) {
        PeerRoute route = bySerial.get(peer);
        return route == null || peer == peers.self() ? null : route.connection();
    }

    /** Caller holds the progress lock. Fails all that is, or will be, on its way to a peer. */
    public void fail(Fault fault) {
        PeerRoute route = bySerial.get(fault.serial());
        if (route != null) {
            route.close(fault, fault);
            ports.failCalls(route, fault);
        }
    }

    /** Fails every operation and call, now and later. Nothing more is sent. A second call does nothing. */
    public void close(String why) {
        memory.copier.close();
        engine.run(() -> {
            if (closed != null) {
                return;
            }
            Fault fault = new Fault(ErrorCode.CLOSED, why);
            closed = fault;
            links.close();
            ring.close(fault);
            Fault inFlight = new Fault(ErrorCode.OUTCOME_UNKNOWN, why + " before the operation was acknowledged");
            memory.borrowed.close(inFlight);
            for (PeerRoute route : Stream.of(inUse, outsiders.leave(), active.list())
                    .flatMap(List::stream)
                    .distinct()
                    .toList()) {
                ports.failCalls(route, route.entry.fault(fault));
                route.close(fault, inFlight);
            }
            countersByRank.values().forEach(counters -> counters.group.close());
        });
    }

    public Fault noMemory(String purpose, long byteSize, OutOfMemoryError cause) {
        return new Fault(
                ErrorCode.NO_RESOURCES,
                peers.ownName() + " has no memory to " + purpose + " of " + byteSize + " bytes: " + cause.getMessage());
    }

    /** The caller does not hold the progress lock. A member whose rank has a successor is left out, and outsiders come last. */
    public List<Monitor.RouteState> states() {
        return engine.call(() -> Stream.concat(
                        inUse.stream()
                                .filter(route -> !peers.isReplaced(route.entry.serial()))
                                .sorted(Comparator.comparingInt(route -> route.entry.rank()))
                                .flatMap(route -> route.states().stream()),
                        outsiders.states().stream())
                .toList());
    }

    /** Caller holds the progress lock. Returns the routes to outsiders that have a session. */
    public List<PeerRoute> inSession() {
        return outsiders.inSession();
    }
}
