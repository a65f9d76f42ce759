package dev.yonder.core.link;

import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.link.StatusReply.Status;
import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.tls.TlsLink;
import dev.yonder.core.wire.PeerStream;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The link protocol of one mesh: polls the transports, sets up new links, and holds what all connections share. Its clock is the
 * engine's, and its I/O is the transports' and the {@link ControlPort}'s. The caller holds the progress lock unless noted.
 */
public final class Links implements Progress.Task {
    private static final DeferredLog LOG = new DeferredLog(Links.class);
    /** Past this many incoming links that have not proved the key, the oldest is dropped. */
    private static final int MAX_UNPROVED = 256;

    final ProgressEngine engine;
    final Transports transports;
    final PeerTable peers;
    final JobKey key;
    final ControlPort control;

    final long graceNs;
    final RoundTripClock roundTripClock;
    final MemorySegment scratch = Arena.ofAuto().allocate(Hello.MAX_BYTES);
    /** The transports whose loss has been logged since they last carried a new link. */
    final Set<String> fallbacksLogged = new HashSet<>();

    /** The RDMA transports of which it has been logged that TLS keeps them from making transfers. */
    final Set<String> transfersRefusalLogged = new HashSet<>();

    private final IntFunction<Connection> opener;
    private final OutsiderGate outsiders;
    private final List<Connection> connections = new CopyOnWriteArrayList<>();
    private final List<LinkSetup> setups = new ArrayList<>();
    private BiFunction<Integer, Ballot, Ballot> voter = (_, _) -> Ballot.EMPTY;
    private volatile long timeoutNs;
    private boolean closed;
    private long sessions;
    private @Nullable MemorySegment tlsScratch;

    /** The opener returns a peer's connection, and makes its route if there is none. */
    public Links(
            ProgressEngine engine,
            Transports transports,
            PeerTable peers,
            JobKey key,
            Settings settings,
            ControlPort control,
            IntFunction<Connection> opener,
            Sessions sessions) {
        this.outsiders = new OutsiderGate(sessions);
        this.engine = engine;
        this.transports = transports;
        this.peers = peers;
        this.key = key;
        this.timeoutNs = settings.timeout().toNanos();
        this.graceNs = settings.grace().toNanos();

        this.roundTripClock = new RoundTripClock(engine::nanoTime, engine::wallTimeMs);
        this.control = control;
        this.opener = opener;
    }

    /** Returns how long a peer may be silent. Any thread. */
    public long timeoutNs() {
        return timeoutNs;
    }

    /** Sets that time to the job's, before the mesh starts. */
    public void setTimeout(long jobTimeoutNs) {
        timeoutNs = jobTimeoutNs;
    }

    public long nanoTime() {
        return engine.nanoTime();
    }

    /** Returns the memory that all encrypted links share. */
    MemorySegment tlsScratch() {
        if (tlsScratch == null) {
            tlsScratch = Arena.ofAuto().allocate(TlsLink.SCRATCH_BYTES, 64);
        }
        return tlsScratch;
    }

    public boolean hasTransport() {
        return transports.all().stream().anyMatch(transport -> transport.offered);
    }

    /** Says whether a peer that is no outsider, and has not been cut off, has been silent for a while. */
    public boolean hasQuietPeer() {
        return connections.stream().anyMatch(connection -> !connection.peer.isOutsider() && connection.isPeerQuiet());
    }

    public boolean hasStalledStream() {
        return connections.stream().anyMatch(Connection::isStalled);
    }

    /** Sets what takes a peer's serial and ballot, and returns this member's. */
    public void answerBallotsWith(BiFunction<Integer, Ballot, Ballot> newVoter) {
        voter = newVoter;
    }

    /** Starts to accept links and to follow the transports. */
    public void start() {
        transports.observe(this);
        control.serve(request -> engine.call(() -> answer(request)));
        addressChanged();
    }

    /** Makes the connection to a peer. It dials at its first {@link Connection#review()}. */
    public Connection connect(PeerEntry peer, PeerStream stream, Connection.Owner owner, Connection.Watcher watcher) {
        Connection connection = new Connection(this, peer, ++sessions, stream, owner, watcher);
        connections.add(connection);
        return connection;
    }

    void onClosed(Connection connection) {
        connections.remove(connection);
    }

    /** Returns the connection to a hello's sender, or refuses a hello that is for another member or from no live peer. */
    Connection connectionFor(Hello hello) throws ProtocolException {
        if (!hello.to().equals(peers.own().id())) {
            throw new ProtocolException("a hello for member " + hello.to() + " reached "
                    + peers.own().id());
        }
        if (hello.fromSerial() < 0 && isOutsider(hello.from().id())) {
            return outsiders.connectionFor(hello);
        }
        if (!isPeer(hello.fromSerial(), hello.from().id()) || peers.isCutOff(hello.fromSerial()) || peers.isOut()) {
            throw new ProtocolException(
                    "member " + hello.from().id() + " with serial " + hello.fromSerial() + " is not a live peer");
        }
        return opener.apply(hello.fromSerial());
    }

    /** Only a job's mesh has outsiders. */
    private boolean isOutsider(UUID id) {
        return !closed && peers.isJob() && peers.serialOf(id) == PeerEntry.OUTSIDER;
    }

    private boolean isPeer(int serial, UUID id) {
        return serial >= 0
                && serial < peers.size()
                && serial != peers.self()
                && peers.id(serial).equals(id);
    }

    /** Asks at a peer's control port, with a ballot or an empty one. The reply comes in a later cycle. */
    public void ask(int peer, Ballot ballot, Consumer<StatusReply> onReply) {
        Mesh.Location to = peers.member(peer).location();
        ask(
                to,
                new StatusRequest(to.id(), peers.own().id(), peers.self(), 0, 0, transports.address(), ballot),
                onReply);
    }

    /** Asks a connection's peer whether it is there. */
    void ask(Connection connection, Consumer<StatusReply> onReply) {
        if (connection.peer.isOutsider()) {
            Mesh.Location to = connection.peer.location();
            ask(
                    to,
                    new StatusRequest(
                            to.id(),
                            peers.own().id(),
                            PeerEntry.OUTSIDER,
                            connection.session(),
                            connection.peerSession(),
                            transports.address(),
                            Ballot.EMPTY),
                    onReply);
        } else {
            ask(connection.peer.serial(), Ballot.EMPTY, onReply);
        }
    }

    private void ask(Mesh.Location to, StatusRequest request, Consumer<StatusReply> onReply) {
        control.ask(
                to,
                request,
                timeoutNs,
                reply -> engine.post(() -> {
                    if (!closed) {
                        onReply.accept(reply.ballot().fits(peers.size()) ? reply : new StatusReply(Status.UNKNOWN));
                    }
                }));
    }

    /** From now on this member gives no sign of life, and takes no reply. */
    public void close() {
        closed = true;
    }

    private StatusReply answer(StatusRequest request) {
        int asker = request.fromSerial();
        if (!request.to().equals(peers.own().id())) {
            return new StatusReply(Status.REPLACED);
        } else if (request.isFromOutsider() && isOutsider(request.from())) {
            return new StatusReply(
                    outsiders.answer(request), transports.address(), transports.problems(), Ballot.EMPTY);
        } else if (closed || !isPeer(asker, request.from()) || !request.ballot().fits(peers.size())) {
            return new StatusReply(Status.UNKNOWN);
        } else if (!request.ballot().equals(Ballot.EMPTY)) {
            Ballot ballot = voter.apply(asker, request.ballot());
            return new StatusReply(statusFor(asker), PeerAddress.EMPTY, "", ballot);
        } else if (statusFor(asker) != Status.ALIVE) {
            return new StatusReply(statusFor(asker));
        }
        opener.apply(asker).onStatus(request.address());
        return new StatusReply(Status.ALIVE, transports.address(), transports.problems(), Ballot.EMPTY);
    }

    private Status statusFor(int asker) {
        if (peers.hasFailed(asker)) {
            return Status.FAILED;
        }
        return peers.isOut() ? Status.OUT : peers.isCutOff(asker) ? Status.CUT_OFF : Status.ALIVE;
    }

    /** Without the lock: waits until no route can improve. */
    public boolean awaitSettled() {
        engine.run(() -> connections.forEach(Connection::review));
        return engine.await(() -> connections.stream().allMatch(Connection::isSettled), timeoutNs, false);
    }

    void dial(Connection connection, OpenTransport transport, PeerAddress.Offer remote) throws IOException {
        setups.add(new LinkSetup(this, transport, transport.connect(remote), connection, remote));
        engine.wake();
    }

    boolean isSettingUp(Connection connection) {
        return setups.stream().anyMatch(setup -> setup.connection == connection);
    }

    /** Says whether a new link has come so far that the leader may close the old one. */
    boolean isSwitching(Connection connection) {
        return setups.stream().anyMatch(setup -> setup.connection == connection && setup.hasSentHello());
    }

    /** Drops the setups that match. That does not count against their transport. */
    void abandon(Predicate<LinkSetup> which) {
        for (LinkSetup setup : List.copyOf(setups)) {
            if (which.test(setup)) {
                end(setup, null);
            }
        }
    }

    @Override
    public int work(boolean thorough) {
        List<OpenTransport> open = transports.all();
        for (int i = 0; i < open.size(); i++) {
            OpenTransport transport = open.get(i);
            transport.poll(thorough);
            if (thorough) {
                acceptFrom(transport);
                transports.checkForFailure(transport);
            }
        }
        return setups.isEmpty() ? 0 : advanceSetups();
    }

    private void acceptFrom(OpenTransport transport) {
        for (int i = 0; i < MAX_UNPROVED / 4 && !isBusyWithTls(transport); i++) {
            GuardedLink link = transport.accept();
            if (link == null) {
                return;
            }
            setups.add(new LinkSetup(this, transport, link, null, null));
            List<LinkSetup> unproved = unproved();
            if (unproved.size() > MAX_UNPROVED) {
                end(unproved.getFirst(), "more than " + MAX_UNPROVED + " links are waiting to prove the key");
            }
        }
    }

    private List<LinkSetup> unproved() {
        return setups.stream()
                .filter(setup -> setup.dialled == null && !setup.isProved())
                .toList();
    }

    /** Says whether a further link should wait at the listener, since it would push out one that has not had its time. */
    private boolean isBusyWithTls(OpenTransport transport) {
        if (setups.size() < MAX_UNPROVED || !transport.asksForTls(true)) {
            return false;
        }
        List<LinkSetup> unproved = unproved();
        return unproved.size() >= MAX_UNPROVED
                && roundTripClock.nanoTime() - unproved.getFirst().startNs < ControlListener.LEAST_TLS_NS;
    }

    private int advanceSetups() {
        int work = 0;
        for (LinkSetup setup : List.copyOf(setups)) {
            try {
                if (setups.contains(setup) && setup.advance()) {
                    work++;
                    if (setup.isDone()) {
                        Connection connection = Objects.requireNonNull(setup.connection);
                        connection.attach(setup);
                        setups.remove(setup);
                        setup.releaseTransfers();
                        connection.review();
                    }
                }
            } catch (IOException e) {
                work++;
                end(setup, String.valueOf(e.getMessage()));
            }
        }
        return work;
    }

    private void end(LinkSetup setup, @Nullable String failure) {
        if (setups.remove(setup)) {
            setup.channel.link().close();
            setup.releaseTransfers();
            LOG.debug("a new {} link was dropped: {}", setup.transport.name, failure);
            if (setup.connection != null) {
                setup.connection.onSetupEnded(setup, failure);
            }
        }
    }

    @Override
    public boolean arm() {
        boolean quiet = true;
        List<OpenTransport> open = transports.all();
        for (int i = 0; i < open.size(); i++) {
            quiet &= open.get(i).arm();
        }
        // A setup that has just begun has its greeting to send.
        return quiet && (setups.isEmpty() || advanceSetups() == 0);
    }

    @Override
    public void disarm() {
        transports.all().forEach(OpenTransport::disarm);
    }

    /**
     * Returns how much of a tick counts against a limit. A worker ticks by its own settings, but its links keep those of
     * its hosts, so one tick can be longer than the whole limit.
     */
    static long counted(long elapsedNs, long limitNs) {
        return Math.min(elapsedNs, limitNs / 4 + 1);
    }

    @Override
    public void tick(long elapsedNs) {
        transports.all().forEach(transports::checkForFailure);
        for (LinkSetup setup : List.copyOf(setups)) {
            // A peer that is paused would let any transport's link wait.
            boolean blameless = setup.connection != null && setup.connection.isPeerQuiet();
            setup.ageNs += blameless ? 0 : counted(elapsedNs, timeoutNs);
            if (setup.ageNs > timeoutNs / 2) {
                end(setup, "no answer within " + Duration.ofNanos(timeoutNs / 2));
            }
        }
        connections.forEach(connection -> connection.tick(elapsedNs));
    }

    /** The transports that this member offers have changed. */
    void addressChanged() {
        if (transports.all().stream().anyMatch(transport -> transport.sharesMemory)) {
            peers.markSharedMemoryTransport();
        }
        // One that is about to carry a stream goes on, and its route then moves or drains like any other.
        abandon(setup -> !setup.transport.offered && !setup.hasExchangedHellos());
        connections.forEach(Connection::onOwnAddressChanged);
    }

    /** Drops every link that is still on the transport. */
    void closing(OpenTransport transport) {
        abandon(setup -> setup.transport == transport);
        connections.forEach(connection -> connection.onTransportClosing(transport));
    }
}
