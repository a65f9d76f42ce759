package dev.yonder.core.mesh;

import dev.yonder.Peer;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Mesh;
import dev.yonder.core.Port;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.core.failure.FailureDetector;
import dev.yonder.core.failure.Processes;
import dev.yonder.core.link.ControlPort;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.link.StatusRequest;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.core.origin.MeshPeer;
import dev.yonder.core.origin.RouteTarget;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.route.Routes;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The one implementation of a mesh, for jobs, worker connections and domains alike. Thread-safe. */
public final class LocalMesh implements Mesh {
    private static final long PROBE_NS = 4_000_000_000L;

    public final ProgressEngine engine;
    public final PeerTable peers;
    public final Transports transports;
    public final Routes routes;
    public final FailureDetector detector;

    private final Duration timeout;
    private final ControlPort control;
    private final Neighbours neighbours;
    private final Processes processes;
    private final List<Progress.Task> tasks;
    private volatile Runnable unmap = () -> {};
    private volatile Runnable onClose = () -> {};

    // Guarded by the progress lock.
    private boolean started;
    private boolean closed;

    /** Takes its clock, in the engine, and all of its I/O but the transports. A simulation passes its own. */
    public LocalMesh(
            ProgressEngine engine,
            Settings settings,
            JobKey key,
            PeerTable peers,
            ControlPort control,
            Neighbours neighbours,
            Processes processes) {
        this.neighbours = neighbours;
        this.engine = engine;
        this.peers = peers;
        this.control = control;
        this.processes = processes;
        timeout = settings.timeout();
        BackendContext context = new SettingsContext(settings, controlAddress().getAddress(), engine);
        transports = new Transports(engine, context, timeout.toNanos(), settings.encryption());
        routes = new Routes(engine, peers, transports, control, key, settings, neighbours);
        detector = new FailureDetector(routes, processes, settings);
        tasks = List.of(routes.ring, routes.links, routes, detector, neighbours);
    }

    /**
     * Opens a mesh on this host's sockets and processes.
     *
     * @param job whether it is a job's mesh
     * @param commands finds what else its control port serves
     */
    public static LocalMesh open(
            ProgressEngine engine,
            Settings settings,
            JobKey key,
            InetAddress address,
            boolean job,
            Function<String, Optional<ControlCommand>> commands)
            throws IOException {
        Neighbours neighbours = new Neighbours(key, settings.socketDir().orElse(null));
        TcpControlPort control = new TcpControlPort(address, key, settings, neighbours, commands);
        try {
            PeerTable peers =
                    new PeerTable(control.member(), job, settings.socketDir().isPresent());
            neighbours.listen(peers.own().id());
            return new LocalMesh(
                    engine,
                    settings,
                    key,
                    peers,
                    control,
                    neighbours,
                    new PidfdProcesses(engine, peers.own().process(), neighbours));
        } catch (IOException | RuntimeException e) {
            control.close();
            neighbours.close();
            throw e;
        }
    }

    @Override
    public String contact() {
        return peers.own().withAddress(transports.address()).encode();
    }

    @Override
    public int add(String contact, @Nullable String name, boolean mapsMemory) throws ProtocolException {
        engine.lock();
        try {
            int serial = peers.add(contact, name, mapsMemory);
            if (serial == peers.self()) {
                routes.memory.locks.stampWith(serial);
            }
            detector.onAdded(serial);
            if (started) {
                detector.watchNextRank();
            }
            return serial;
        } finally {
            engine.unlock(false);
        }
    }

    /** Before {@link #start()}: applies the job's {@code core.timeout} to silence. A vote needs one for all. */
    public void setTimeout(Duration jobTimeout) {
        engine.limitTickPeriod(jobTimeout.toNanos() / 8);
        engine.run(() -> routes.links.setTimeout(jobTimeout.toNanos()));
    }

    /** Adds a member that joins a running job, and returns its serial. It does not vote, and is not watched, until it is told to. */
    public int addNewcomer(String contact, int rank) throws ProtocolException {
        engine.lock();
        try {
            int serial = peers.addAs(contact, rank);
            routes.onSuccessor(rank);
            if (serial == peers.self()) {
                routes.memory.locks.stampWith(serial);
            }
            return serial;
        } finally {
            engine.unlock(false);
        }
    }

    /** Without the progress lock: says whether the member with this contact has certainly stopped listening. */
    public boolean isAbsent(String contact) throws ProtocolException {
        Mesh.Location other = Member.decode(contact).location();
        CompletableFuture<StatusReply> reply = new CompletableFuture<>();
        control.ask(
                other,
                new StatusRequest(
                        other.id(), peers.own().id(), PeerEntry.OUTSIDER, 0, 0, PeerAddress.EMPTY, Ballot.EMPTY),
                Math.min(timeout.toNanos(), PROBE_NS),
                reply::complete);
        return reply.join().status().isAbsence();
    }

    @Override
    public void start() throws IOException {
        if (peers.self() < 0) {
            throw new ProtocolException("this member is not among the " + peers.size() + " of its mesh");
        }
        boolean running = engine.call(() -> {
            if (!closed) {
                started = true;
                tasks.forEach(engine::add);
                routes.links.start();
                detector.watchNextRank();
            }
            return !closed;
        });
        if (!running) {
            throw new IOException("it was closed while it started");
        }
    }

    @Override
    public Members members() {
        return peers;
    }

    @Override
    public InetSocketAddress controlAddress() {
        return peers.own().control();
    }

    @Override
    public Target target(int serial) {
        return new RouteTarget(routes.to(serial));
    }

    @Override
    public Target target(Location location) {
        return new RouteTarget(routes.to(location));
    }

    @Override
    public Peer peer(Location location) {
        return new MeshPeer(routes, location);
    }

    /** Runs an action once, with the progress lock held, when a member is lost. The result cancels that. */
    public Runnable onLoss(Location location, Runnable action) {
        PeerRoute route = routes.to(location);
        if (route.entry.isOutsider()) {
            return engine.call(() -> route.watch(action));
        }
        return detector.onLoss(route.entry.serial(), action);
    }

    @Override
    public void openPort(long id, Port port) {
        routes.ports.open(id, port);
    }

    @Override
    public void closePort(long id) {
        routes.ports.close(id);
    }

    @Override
    public Memory memory() {
        return routes.memory;
    }

    @Override
    public Runnable onFailure(IntConsumer listener) {
        return detector.listen(listener);
    }

    @Override
    public List<Monitor.RouteState> routes() {
        return routes.states();
    }

    /** Returns what is known of each member, this one included. */
    public List<Monitor.PeerState> peerStates() {
        return engine.call(() -> PeerStates.of(routes, detector.voters()));
    }

    /** A refusal comes only after all that is before its call in the stream. */
    @Override
    public void flush() {
        await(sendMarkers(), timeout.toNanos());
    }

    /** As {@link #flush()}, with a limit that holds for paused peers too. */
    public void flushWithin(Duration limit) {
        engine.await(sendMarkers(), limit.toNanos(), false);
    }

    /** Returns the test of whether every peer in use has answered a call. */
    private BooleanSupplier sendMarkers() {
        List<Promise<byte[]>> calls = IntStream.of(engine.call(routes::peersInUse))
                .mapToObj(peer -> target(peer).call(Ports.NONE, Ports.NO_BODY))
                .toList();
        return () -> calls.stream().allMatch(Promise::hasEnded);
    }

    @Override
    public boolean await(BooleanSupplier done, long limitNs) {
        for (boolean wasPaused = false; !engine.await(done, limitNs, false); ) {
            boolean paused = waitsForPausedPeer();
            if (!paused && !wasPaused) {
                return false;
            }
            wasPaused = paused;
        }
        return true;
    }

    @Override
    public boolean waitsForPausedPeer() {
        return engine.call(detector::waitsForPausedPeer);
    }

    @Override
    public void unmapWith(Runnable action) {
        unmap = action;
    }

    /** Sets what runs at the end of {@link #close}. */
    public void onClose(Runnable action) {
        onClose = action;
    }

    /** Peers that find the control port closed take over this member's locks, so that comes after the unmapping. */
    @Override
    public void close(String why) {
        routes.close(why);
        boolean first = engine.call(() -> {
            if (closed) {
                return false;
            }
            closed = true;
            tasks.forEach(engine::remove);
            processes.close();
            return true;
        });
        if (first) {
            try {
                unmap.run();
            } finally {
                control.close();
                neighbours.close();
                transports.closeAll();
                onClose.run();
            }
        }
    }
}
