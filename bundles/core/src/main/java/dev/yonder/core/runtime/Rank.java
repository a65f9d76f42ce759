package dev.yonder.core.runtime;

import dev.yonder.core.backend.BackendRegistry;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.Parts;
import dev.yonder.core.collective.Contexts;
import dev.yonder.core.failure.FailureDetector;
import dev.yonder.core.link.Links;
import dev.yonder.core.link.PeerAddress;
import dev.yonder.core.mesh.SettingsContext;
import dev.yonder.core.link.Transports;
import dev.yonder.core.wireup.Wireup;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Routes;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This process as a rank: what exists from the core's activation on, and what joining adds. */
final class Rank implements Monitor {
    private static final Logger LOG = LoggerFactory.getLogger(Rank.class);
    private static final long MAX_TICK_NS = 1_000_000_000;

    final Settings settings;
    final BackendRegistry backends;
    private final Function<String, Optional<ControlCommand>> commands;
    private final JobKey key;
    private final Wireup meeting;
    private final ProgressEngine engine;
    private final Transports transports;
    private final ControlListener control;
    private volatile @Nullable Joined joined;
    private volatile boolean transportsMayCome = true;
    private @Nullable Path record;
    private boolean stopped;

    /** What a rank has once it has joined. */
    record Joined(Parts parts, Contexts contexts, FailureDetector detector) {}

    Rank(Wireup meeting, Function<String, Optional<ControlCommand>> commands) throws IOException {
        this.meeting = meeting;
        this.commands = commands;
        settings = meeting.settings();
        key = meeting.key();
        InetAddress address = meeting.address();
        engine = new ProgressEngine(
                Math.min(Math.min(settings.timeout().toNanos(), settings.grace().toNanos()) / 8, MAX_TICK_NS));
        BackendContext context = new SettingsContext(settings, address, engine);
        transports = new Transports(engine, context, settings.timeout().toNanos());
        backends = new BackendRegistry(engine, transports, context, settings);
        try {
            control = new ControlListener(new InetSocketAddress(address, 0), key, settings.timeout(), this::serve);
        } catch (IOException e) {
            engine.close();
            throw new IOException("cannot listen on " + address.getHostAddress() + ": " + e.getMessage(), e);
        }
    }

    /** Says that every transport that this rank will have is here, so that with none open it has none to wait for. */
    void expectNoMoreTransports() {
        transportsMayCome = false;
    }

    /** Meets the other ranks, and starts the parts that need to know them. */
    Joined join() throws IOException {
        Member self = Member.current(control.address());
        PeerAddress card = transports.card();
        boolean cutOff = card.offers().isEmpty() && !transportsMayCome && settings.size() > 1;
        Entries entries = new Entries(meeting.meet(Entries.encode(self, card, cutOff ? transports.problems() : "")));
        entries.refuseIfAnyIsCutOff(settings.rank());
        Joined result = start(new PeerTable(settings.rank(), entries.identities()), entries.cards(), self.process());
        backends.start(result.parts.routes().ring());
        return result;
    }

    private synchronized Joined start(PeerTable roster, List<PeerAddress> cards, ProcessId process) throws IOException {
        if (stopped) {
            throw new IOException("the core has stopped");
        }
        engine.shareHostAmong(
                IntStream.range(0, roster.size()).filter(roster::isNeighbour).count());
        Routes routes = new Routes(
                engine,
                roster,
                settings.direct(),
                opener -> new Links(engine, transports, roster, key, settings, cards, opener));
        Messenger messenger = new Messenger(routes);
        FailureDetector detector = new FailureDetector(engine, roster, routes, messenger);
        Joined result = new Joined(
                new Parts(engine, roster, routes, messenger, backends),
                new Contexts(engine, roster, routes, messenger, settings.timeout()),
                detector);
        engine.run(() -> {
            List.of(routes.ring(), routes.links(), routes, detector).forEach(engine::add);
            result.contexts.duties().forEach(engine::add);
            routes.links().start();
            try {
                detector.start();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            joined = result;
        });
        try {
            record = new RankRecord(
                            settings.jobName(), settings.rank(), settings.size(), process, control.address(), key)
                    .publish();
        } catch (IOException e) {
            LOG.warn("the command line will not find this rank: {}", e.getMessage());
        }
        return result;
    }

    private void serve(ControlChannel channel) throws IOException {
        while (true) {
            List<String> request = channel.receive();
            String name = request.isEmpty() ? "" : request.getFirst();
            List<String> arguments = request.stream().skip(1).toList();
            Joined parts = joined;
            try {
                if (name.equals("card") && parts != null) {
                    parts.parts.routes().links().exchangeCards(arguments, channel);
                } else if (name.equals(RankRecord.MEMBERS) && parts != null) {
                    channel.answer(members(parts.parts.roster()));
                } else {
                    // Asking starts bundles, which a peer that comes early must not cause.
                    Optional<ControlCommand> command = name.equals("card") ? Optional.empty() : commands.apply(name);
                    command.orElseThrow(() -> new IOException("rank " + rank() + " has no command '" + name + "' now"))
                            .run(arguments, channel);
                }
            } catch (IOException | RuntimeException e) {
                channel.refuse(Objects.requireNonNullElse(e.getMessage(), e.toString()));
            }
        }
    }

    private List<String> members(PeerTable roster) {
        return IntStream.range(0, roster.size())
                .filter(peer -> !roster.hasFailed(peer))
                .mapToObj(peer -> RankRecord.member(
                        peer,
                        roster.identity(peer).process(),
                        roster.identity(peer).control()))
                .toList();
    }

    @Override
    public int rank() {
        return settings.rank();
    }

    @Override
    public int size() {
        return settings.size();
    }

    @Override
    public List<BackendState> backends() {
        return backends.states();
    }

    @Override
    public Optional<String> whyUnproved(BackendState transport) {
        return backends.whyUnproved(transport);
    }

    @Override
    public List<RouteState> routes() {
        Joined parts = joined;
        return parts == null ? List.of() : parts.parts.routes().states();
    }

    @Override
    public long ringOperations() {
        return engine.routed();
    }

    @Override
    public boolean awaitSettled() {
        Joined parts = joined;
        return parts == null || parts.parts.routes().links().awaitSettled();
    }

    /** Leaves at once. Peers find the control port closed, and take the rank to have left. A second call does nothing. */
    synchronized void stop() {
        if (stopped) {
            return;
        }
        stopped = true;
        meeting.abort();
        control.close();
        Joined parts = joined;
        if (parts != null) {
            engine.run(parts.detector::close);
            parts.parts.routes().close();
            parts.contexts.stop();
        }
        backends.close();
        engine.close();
        try {
            if (record != null) {
                Files.deleteIfExists(record);
            }
        } catch (IOException e) {
            LOG.warn("cannot delete {}: {}", record, e.getMessage());
        }
        DeferredLog.flush();
    }
}
