package dev.yonder.core.route;

import dev.yonder.core.port.Ports;
import dev.yonder.core.rdma.NicAtomics;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.core.origin.RouteTarget;
import dev.yonder.ErrorCode;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.link.Connection;
import dev.yonder.core.link.Links;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.memory.Copier;
import dev.yonder.core.memory.OwnedArenas;
import dev.yonder.core.memory.Regions;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.Fault;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.progress.ProgressTask;
import dev.yonder.core.wire.FrameHandler;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The routes to the peers in use. Each is made on first use, by either side, and lasts. */
public final class Routes implements ProgressTask {
    final ProgressEngine engine;
    final PeerTable roster;
    final OperationRing ring;
    final OwnedArenas arenas;
    final Regions regions;
    final RegisteredMemory registered;
    final NicAtomics loopbacks;
    final StripeLocks guards;
    final Ports ports = new Ports();
    final Copier copier = new Copier();
    final LocalAccess localAccess;
    final Links links;
    final boolean direct;
    private final AtomicReferenceArray<@Nullable PeerRoute> byPeer;

    // Under the role.
    private final List<PeerRoute> inUse = new ArrayList<>();
    private IntConsumer onOpened = _ -> {};
    private @Nullable Fault left;
    private @Nullable IntFunction<FrameHandler> mail;

    /** Takes the way to make the links, given the way from a peer to its connection. */
    public Routes(
            ProgressEngine engine,
            PeerTable roster,
            boolean direct,
            Function<IntFunction<Connection>, Links> newLinks) {
        this.engine = engine;
        this.roster = roster;
        this.direct = direct;
        byPeer = new AtomicReferenceArray<>(roster.size());
        ring = new OperationRing(engine);
        arenas = new OwnedArenas(engine, this::awaitOperationsOn);
        guards = new StripeLocks(roster.rank(), roster::hasEnded);
        localAccess = new LocalAccess(roster.rank(), guards, ports, copier);
        links = newLinks.apply(peer -> to(peer).connection());
        registered = links.registeredMemory();
        regions = new Regions(engine, arenas, registered);
        arenas.watch(regions);
        loopbacks = new NicAtomics(roster.rank(), registered);
    }

    public OperationRing ring() {
        return ring;
    }

    public OwnedArenas arenas() {
        return arenas;
    }

    public Regions regions() {
        return regions;
    }

    public RegisteredMemory registeredMemory() {
        return registered;
    }

    public StripeLocks guards() {
        return guards;
    }

    /** Its thread ends at {@link #close()}. Whoever ends the routes another way closes it. */
    public Copier copier() {
        return copier;
    }

    public Links links() {
        return links;
    }

    /** Under the role: names who hears, under the role, of each new route to another rank. */
    public void onOpened(IntConsumer listener) {
        onOpened = listener;
    }

    /** Before any frame comes: names what takes the frames for each peer's mailbox. */
    public void onMail(IntFunction<FrameHandler> handlers) {
        mail = handlers;
    }

    /** Under the role. */
    FrameHandler mailFrom(int peer) throws ProtocolException {
        if (mail == null) {
            throw new ProtocolException("a frame for a mailbox, of which there are none here");
        }
        return mail.apply(peer);
    }

    /** Any thread: returns a new handle on the route to a world rank, and starts to connect if there was none. */
    public RouteTarget target(int peer) {
        return target(peer, ErrorCode.NOT_FOUND);
    }

    /** As {@link #target(int)}, with the code that an operation on a withdrawn region fails with. */
    public RouteTarget target(int peer, ErrorCode whenWithdrawn) {
        return new RouteTarget(this, to(peer), whenWithdrawn);
    }

    PeerRoute to(int peer) {
        PeerRoute route = byPeer.get(peer);
        return route != null ? route : engine.call(() -> open(peer));
    }

    private PeerRoute open(int peer) {
        PeerRoute route = byPeer.get(peer);
        if (route == null) {
            route = new PeerRoute(this, peer);
            inUse.add(route);
            Fault fault = left != null ? left : roster.faultOf(peer);
            if (fault != null) {
                route.close(fault, fault);
            }
            byPeer.set(peer, route);
            if (fault == null && peer != roster.rank()) {
                engine.post(route.connection()::review);
                onOpened.accept(peer);
            }
        }
        return route;
    }

    /** Under the role: returns the other ranks that have a route. */
    int[] peers() {
        return inUse.stream()
                .mapToInt(route -> route.peer)
                .filter(peer -> peer != roster.rank())
                .toArray();
    }

    /** Off the role: waits until every operation submitted so far has ended, however it ends. */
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
        int work = loopbacks.work();
        for (int i = 0; i < inUse.size(); i++) {
            try {
                work += inUse.get(i).work();
            } catch (RuntimeException | Error e) {
                // A route that throws in every turn must not starve those after it.
                engine.report(e);
            }
        }
        if (work > 0) {
            engine.watcher().noteTraffic();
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

    /** Under the role: takes in what a peer that has gone had sent. */
    public void drain(int peer) {
        links.work(true);
        PeerRoute route = byPeer.get(peer);
        if (route != null) {
            route.drain();
        }
    }

    /** Under the role: fails all that is, or will be, on its way to a peer. */
    public void fail(Fault fault) {
        PeerRoute route = byPeer.get(fault.peer());
        if (route != null) {
            route.close(fault, fault);
        }
        ports.unreachable(fault);
    }

    /** Off the role: fails every operation, for a rank that leaves its job. */
    public void close() {
        ring.close();
        copier.close();
        engine.run(() -> {
            Fault fault = new Fault(ErrorCode.CLOSED, "this rank has left its job");
            left = fault;
            ring.work(false);
            for (PeerRoute route : inUse) {
                route.close(
                        fault,
                        new Fault(
                                ErrorCode.OUTCOME_UNKNOWN,
                                "this rank left its job before the operation was acknowledged"));
                ports.unreachable(new Fault(ErrorCode.CLOSED, fault.text(), route.peer));
            }
        });
    }

    /** Off the role. */
    public List<Monitor.RouteState> states() {
        return engine.call(() -> inUse.stream()
                .sorted(Comparator.comparingInt(route -> route.peer))
                .flatMap(route -> route.states().stream())
                .toList());
    }
}
