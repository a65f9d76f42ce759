package dev.yonder.core.failure;

import dev.yonder.ErrorCode;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.member.Events;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.route.Routes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Decides which members of a mesh have failed. It acts on exits of processes on this host, on the suspicions that links and
 * routes put in the {@link PeerTable}, and on other members' notices. It reads no clock and makes no system call itself.
 *
 * <p>A member watches the peers that it uses. In a job it also watches the next live rank, and sends a notice of each failure to
 * all its peers, so every survivor learns of every failure. The caller holds the progress lock unless noted.
 */
public final class FailureDetector implements Progress.Task {
    private static final DeferredLog LOG = new DeferredLog(FailureDetector.class);

    private final Routes routes;
    private final PeerTable peers;
    private final Processes processes;
    private final IntConsumer onExit;
    private final Map<Integer, FailureCause> failed = new LinkedHashMap<>();
    /** Silent peers that have been killed, and count as failed once they have exited. */
    private final Set<Integer> killed = new HashSet<>();

    private final List<IntConsumer> listeners = new ArrayList<>();
    private boolean announcedLeaving;

    public FailureDetector(Routes routes, Processes processes) {
        this.routes = routes;
        this.peers = routes.peers;
        this.processes = processes;
        onExit = peer -> peers.suspect(peer, FailureCause.EXITED);
        routes.ports.open(
                Ports.FAILED,
                (_, peer, cause) ->
                        peers.suspect((int) Objects.checkIndex(peer, peers.size()), FailureCause.decode(cause)));
        routes.ports.open(Ports.LEAVING, (source, _, _) -> peers.markLeaving(source.serial()));
        routes.onOpened(this::onRouteOpened);
    }

    /** Any thread. As {@link Mesh#onFailure}. */
    public Runnable listen(IntConsumer listener) {
        routes.engine.run(() -> {
            listeners.add(listener);
            failed.keySet().forEach(listener::accept);
        });
        return () -> routes.engine.run(() -> listeners.remove(listener));
    }

    /** Without the lock: waits for this rank's operations, and then tells present and future peers that it makes no more calls. */
    public void announceLeaving() {
        peers.markLeaving(peers.self());
        routes.awaitIdle();
        routes.engine.run(() -> {
            announcedLeaving = true;
            IntStream.of(routes.peersInUse())
                    .forEach(peer -> routes.to(peer).sendUnordered(Ports.LEAVING, 0, Ports.NO_BODY));
        });
    }

    private void passOn(int receiver, int failedPeer, FailureCause cause) {
        if (peers.isJob() && cause.isPassedOn()) {
            routes.to(receiver).sendUnordered(Ports.FAILED, failedPeer, cause.encode());
        }
    }

    /** Opens the route to a job's next live rank, so that each rank has a peer that watches it. Called when the table has grown. */
    public void watchNextRank() {
        for (int step = 1; peers.isJob() && step < peers.size(); step++) {
            int peer = (peers.self() + step) % peers.size();
            if (!peers.hasFailed(peer)) {
                routes.to(peer);
                return;
            }
        }
    }

    private void onRouteOpened(int peer) {
        watchProcess(peer);
        failed.forEach((other, cause) -> passOn(peer, other, cause));
        if (announcedLeaving) {
            routes.to(peer).sendUnordered(Ports.LEAVING, 0, Ports.NO_BODY);
        }
    }

    /** Returns whether the peer is another process on this host that still runs. */
    private boolean watchProcess(int peer) {
        ProcessId process = peers.process(peer);
        if (!peers.isNeighbour(peer) || process.equals(peers.own().process())) {
            return false;
        }
        boolean running = processes.watch(peer, process);
        if (!running) {
            onExit.accept(peer);
        }
        return running;
    }

    @Override
    public int work(boolean thorough) {
        if (thorough) {
            processes.pollExits(false, onExit);
        }
        int work = 0;
        for (PeerTable.Suspicion suspicion; (suspicion = peers.suspicions().poll()) != null; work++) {
            if (suspicion.peer() != peers.self()) {
                decide(suspicion.peer(), suspicion.cause());
            }
        }
        return work;
    }

    /** A peer that may still write to mapped memory keeps its locks until it has ended. If it is silent, it is killed for that. */
    private void decide(int peer, FailureCause cause) {
        if (killed.contains(peer)) {
            if (cause == FailureCause.EXITED) {
                killed.remove(peer);
                peers.markEnded(peer);
                fail(peer, FailureCause.SILENT);
            }
            return;
        }
        boolean mayWrite = !cause.provesEnd() && peers.mayMapMemory(peer);
        if (!mayWrite) {
            peers.markEnded(peer);
        }
        if (peers.hasFailed(peer)) {
            return;
        }
        if (mayWrite && watchProcess(peer) && cause == FailureCause.SILENT && processes.kill(peer)) {
            killed.add(peer);
            routes.engine.tickSoon();
        } else {
            fail(peer, cause);
        }
    }

    private void fail(int peer, FailureCause cause) {
        routes.drain(peer);
        Fault fault = new Fault(ErrorCode.PEER_FAILED, peers.name(peer) + " failed: " + cause.text(), peer);
        // Logged before the program can see the failure, and exit. Once this rank is leaving, peers end because the job
        // does.
        if (peers.isJob() && (!peers.isLeaving(peers.self()) || cause == FailureCause.SILENT)) {
            LOG.warn("{} sees that {}", peers.ownName(), fault.text());
            Events.fault(peer, "peer", fault.text());
        }
        peers.markFailed(fault);
        routes.fail(fault);
        IntStream.of(routes.peersInUse()).forEach(other -> passOn(other, peer, cause));
        failed.put(peer, cause);
        watchNextRank();
        listeners.forEach(listener -> listener.accept(peer));
    }

    @Override
    public boolean arm() {
        return peers.suspicions().isEmpty();
    }

    @Override
    public void tick(long elapsedNs) {
        processes.pollExits(true, onExit);
        if (!killed.isEmpty()) {
            routes.engine.tickSoon();
        }
    }
}
