package dev.yonder.core.link;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.progress.ProgressTask;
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
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Polls the transports, runs the handshakes, and holds what all connections share. */
public final class Links implements ProgressTask, Transports.Observer {
    private static final DeferredLog LOG = new DeferredLog(Links.class);
    /** Past this many incoming links that have not proved the key, the oldest is dropped. */
    private static final int MAX_UNPROVED = 256;

    final ProgressEngine engine;
    final Transports transports;
    final PeerTable roster;
    final JobKey key;
    final long timeoutNs;
    final long graceNs;
    final MemorySegment scratch = Arena.ofAuto().allocate(PeerAddress.MAX_BYTES);
    /** The transports whose loss has been logged since they last carried a new link. */
    final Set<String> fallbacksLogged = new HashSet<>();

    private final List<PeerAddress> firstCards;
    private final IntFunction<Connection> opener;
    private final List<Connection> connections = new CopyOnWriteArrayList<>();
    private final List<LinkSetup> handshakes = new ArrayList<>();

    /** Takes the cards from the rendezvous, and the way to a peer's connection, which makes its route if need be. */
    public Links(
            ProgressEngine engine,
            Transports transports,
            PeerTable roster,
            JobKey key,
            Settings settings,
            List<PeerAddress> firstCards,
            IntFunction<Connection> opener) {
        this.engine = engine;
        this.transports = transports;
        this.roster = roster;
        this.key = key;
        this.timeoutNs = settings.timeout().toNanos();
        this.graceNs = settings.grace().toNanos();
        this.firstCards = firstCards;
        this.opener = opener;
    }

    public RegisteredMemory registeredMemory() {
        return transports.registered;
    }

    /** Starts to accept links and to follow the transports. */
    public void start() {
        transports.observe(this);
        cardChanged();
    }

    /** Makes the connection to a peer. It dials at its first {@link Connection#review()}. */
    public Connection connect(int peer, PeerStream stream, Connection.Owner owner) {
        Connection connection = new Connection(this, peer, firstCards.get(peer), stream, owner);
        connections.add(connection);
        return connection;
    }

    String ownName() {
        return roster.name(roster.rank());
    }

    Connection connectionOf(int peer) throws ProtocolException {
        if (peer < 0 || peer >= roster.size() || peer == roster.rank() || roster.hasFailed(peer)) {
            throw new ProtocolException("rank " + peer + " is not a live peer");
        }
        return opener.apply(peer);
    }

    /** Off the role: answers a peer's control request for this rank's card and problems, which brings its own card. */
    public void exchangeCards(List<String> arguments, ControlChannel channel) throws IOException {
        int peer = Integer.parseInt(arguments.get(0));
        PeerAddress card = PeerAddress.decode(arguments.get(1));
        boolean known = engine.call(() -> {
            try {
                connectionOf(peer).onContact(card);
                return true;
            } catch (ProtocolException _) {
                return false;
            }
        });
        channel.answer(known ? List.of(transports.card().encode(), transports.problems()) : List.of());
    }

    /** Off the role: waits until no route can improve. */
    public boolean awaitSettled() {
        engine.run(() -> connections.forEach(Connection::review));
        return engine.await(() -> connections.stream().allMatch(Connection::isSettled), timeoutNs, false);
    }

    void dial(Connection connection, OpenTransport transport, PeerAddress.Offer remote) throws IOException {
        handshakes.add(new LinkSetup(this, transport, transport.connect(remote), connection, remote));
        engine.wake();
    }

    boolean isShakingHands(Connection connection) {
        return handshakes.stream().anyMatch(handshake -> handshake.connection == connection);
    }

    /** Drops the handshakes that match, as no fault of their transport. */
    void abandon(Predicate<LinkSetup> which) {
        for (LinkSetup handshake : List.copyOf(handshakes)) {
            if (which.test(handshake)) {
                end(handshake, null);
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
            }
        }
        return handshakes.isEmpty() ? 0 : advanceHandshakes();
    }

    private void acceptFrom(OpenTransport transport) {
        for (int i = 0; i < MAX_UNPROVED / 4; i++) {
            GuardedLink link = transport.accept();
            if (link == null) {
                return;
            }
            handshakes.add(new LinkSetup(this, transport, link, null, null));
            List<LinkSetup> unproved = handshakes.stream()
                    .filter(handshake -> handshake.dialled == null && !handshake.isProved())
                    .toList();
            if (unproved.size() > MAX_UNPROVED) {
                end(unproved.getFirst(), "more than " + MAX_UNPROVED + " links are waiting to prove the key");
            }
        }
    }

    private int advanceHandshakes() {
        int work = 0;
        for (LinkSetup handshake : List.copyOf(handshakes)) {
            try {
                if (handshakes.contains(handshake) && handshake.advance()) {
                    work++;
                    if (handshake.isDone()) {
                        Connection connection = Objects.requireNonNull(handshake.connection);
                        connection.attach(handshake);
                        handshakes.remove(handshake);
                        handshake.releaseTransfers();
                        connection.review();
                    }
                }
            } catch (IOException e) {
                work++;
                end(handshake, String.valueOf(e.getMessage()));
            }
        }
        return work;
    }

    private void end(LinkSetup handshake, @Nullable String failure) {
        if (handshakes.remove(handshake)) {
            handshake.link.close();
            handshake.releaseTransfers();
            LOG.debug("a new {} link was dropped: {}", handshake.transport.name, failure);
            if (handshake.connection != null) {
                handshake.connection.onHandshakeEnded(handshake, failure);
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
        // A handshake that has just begun has its greeting to send.
        return quiet && (handshakes.isEmpty() || advanceHandshakes() == 0);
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
        for (LinkSetup handshake : List.copyOf(handshakes)) {
            handshake.ageNs += counted(elapsedNs, timeoutNs);
            if (handshake.ageNs > timeoutNs / 2) {
                end(handshake, "no answer within " + Duration.ofNanos(timeoutNs / 2));
            }
        }
        connections.forEach(connection -> connection.tick(elapsedNs));
    }

    @Override
    public void cardChanged() {
        if (transports.all().stream().anyMatch(transport -> transport.sharesMemory)) {
            roster.noteMemoryShared();
        }
        // One that is about to carry a stream goes on, and its route then moves or drains like any other.
        abandon(handshake -> !handshake.transport.offered && !handshake.isIntroduced());
        connections.forEach(Connection::onLocalCardChanged);
    }

    @Override
    public void closing(OpenTransport transport) {
        abandon(handshake -> handshake.transport == transport);
        connections.forEach(connection -> connection.onTransportClosing(transport));
    }
}
