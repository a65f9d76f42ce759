package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.link.Connection;
import dev.yonder.core.link.ControlPort;
import dev.yonder.core.link.Links;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.memory.MeshMemory;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.rdma.NicAtomics;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.settings.Settings;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A mesh's routes to the peers in use, and what they share. Each is made on first use, by either member, and lasts. */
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
    private final Map<Integer, PeerRoute> bySerial = new ConcurrentHashMap<>();

    // Guarded by the progress lock.
    private final List<PeerRoute> inUse = new ArrayList<>();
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
            Ports ports) {
        this.engine = engine;
        this.peers = peers;
        this.ports = ports;
        direct = settings.direct();
        ring = new OperationRing(engine);
        memory = new MeshMemory(engine, peers, transports.registered, this::awaitOperationsOn);
        links = new Links(engine, transports, peers, key, settings, control, peer -> to(peer).connection());
        localAccess = new LocalAccess(peers, memory.locks, memory.copier, ports);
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
    FrameHandler mailboxHandler(int peer) throws ProtocolException {
        if (mailboxHandlers == null) {
            throw new ProtocolException("a frame for a mailbox, of which there are none here");
        }
        return mailboxHandlers.apply(peer);
    }

    /** Any thread: returns the route to a member, and starts to connect if there was none. */
    public PeerRoute to(int peer) {
        PeerRoute route = bySerial.get(peer);
        return route != null ? route : engine.call(() -> open(peer));
    }

    private PeerRoute open(int peer) {
        PeerRoute route = bySerial.get(peer);
        if (route == null) {
            route = new PeerRoute(this, peer);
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
                .mapToInt(route -> route.peer)
                .filter(peer -> peer != peers.self())
                .toArray();
    }

    /** Without the progress lock: waits until every operation submitted so far has ended, however it ends. */
    public void awaitIdle() {
        engine.call(() -> List.copyOf(inUse)).forEach(route -> route.awaitAll(PeerRoute.Stage.COMPLETED));
    }

    private void awaitOperationsOn(MemorySegment.Scope scope) {
        ring.awaitDrained();
        Map<PeerRoute, Long> goals = engine.call(
                () -> inUse.stream().collect(Collectors.toMap(route -> route, route -> route.lastUseOf(scope))));
        goals.forEach((route, goal) -> engine.await(() -> route.completed >= goal));
    }

    @Override
    public int work(boolean thorough) {
        int work = nicAtomics.work();
        for (int i = 0; i < inUse.size(); i++) {
            try {
                work += inUse.get(i).work();
            } catch (RuntimeException | Error e) {
                // A route that throws in every cycle must not starve those after it.
                engine.report(e);
            }
        }
        if (work > 0) {
            engine.poller().noteTraffic();
        }
        return work;
    }

    @Override
    public boolean arm() {
        for (int i = 0; i < inUse.size(); i++) {
            if (inUse.get(i).isBusy()) {
                return false;
            }
        }
        return true;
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
        PeerRoute route = bySerial.get(fault.peer());
        if (route != null) {
            route.close(fault, fault);
        }
        ports.failCalls(fault);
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
            for (PeerRoute route : List.copyOf(inUse)) {
                ports.failCalls(new Fault(ErrorCode.CLOSED, why, route.peer));
                route.close(
                        fault, new Fault(ErrorCode.OUTCOME_UNKNOWN, why + " before the operation was acknowledged"));
            }
        });
    }

    public Fault noMemory(String purpose, long byteSize, OutOfMemoryError cause) {
        return new Fault(
                ErrorCode.NO_RESOURCES,
                peers.ownName() + " has no memory to " + purpose + " of " + byteSize + " bytes: " + cause.getMessage());
    }

    /** The caller does not hold the progress lock. */
    public List<Monitor.RouteState> states() {
        return engine.call(() -> inUse.stream()
                .sorted(Comparator.comparingInt(route -> route.peer))
                .flatMap(route -> route.states().stream())
                .toList());
    }
}
