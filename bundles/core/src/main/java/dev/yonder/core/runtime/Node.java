package dev.yonder.core.runtime;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlCommand;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.control.Monitor;
import dev.yonder.control.ProcessId;
import dev.yonder.control.RankRecord;
import dev.yonder.control.Rendezvous;
import dev.yonder.control.Settings;
import dev.yonder.core.Parts;
import dev.yonder.core.collective.Contexts;
import dev.yonder.core.failure.FailureDetector;
import dev.yonder.core.link.Card;
import dev.yonder.core.link.Links;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.Identity;
import dev.yonder.core.member.Roster;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Routes;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This process as a rank: what exists from the core's activation on, and what joining adds. */
final class Node implements Monitor {
    private static final Logger LOG = LoggerFactory.getLogger(Node.class);
    private static final long MAX_TICK_NS = 1_000_000_000;

    final Settings settings;
    final BackendRegistry backends;
    private final Map<String, ControlCommand> commands;
    private final JobKey key;
    private final @Nullable InetSocketAddress root;
    private final Engine engine;
    private final Transports transports;
    private final ControlListener control;
    private volatile @Nullable Joined joined;
    private @Nullable Rendezvous hosted;
    private @Nullable Path record;
    private boolean stopped;

    /** What a rank has once it has joined. */
    record Joined(Parts parts, Contexts contexts, FailureDetector detector) {}

    Node(Settings settings, Map<String, ControlCommand> commands) throws IOException {
        Optional<String> unsupported = Syscalls.unsupportedReason();
        if (unsupported.isPresent()) {
            throw new IOException(unsupported.get());
        }
        this.settings = settings;
        this.commands = commands;
        key = settings.keyFile().isPresent() ? JobKey.read(settings.keyFile().get()) : JobKey.random();
        InetSocketAddress named = settings.size() > 1 ? settings.root().orElseThrow() : null;
        root = named == null
                ? null
                : new InetSocketAddress(InetAddress.getByName(named.getHostString()), named.getPort());
        InetAddress address = root == null ? InetAddress.getLoopbackAddress() : addressFacing(root);
        engine = new Engine(
                Math.min(Math.min(settings.timeout().toNanos(), settings.grace().toNanos()) / 8, MAX_TICK_NS));
        BackendContext context = new SettingsContext(settings, address, engine);
        transports = new Transports(engine, context, settings.timeout().toNanos());
        backends = new BackendRegistry(engine, transports, context, settings);
        control = new ControlListener(new InetSocketAddress(address, 0), key, settings.timeout(), this::serve);
    }

    private record SettingsContext(Settings settings, InetAddress bindAddress, Engine engine)
            implements BackendContext {
        @Override
        public int rank() {
            return settings.rank();
        }

        @Override
        public Optional<String> setting(String key) {
            return settings.get(key);
        }

        @Override
        public void wake() {
            engine.wake();
        }
    }

    /** Returns the local address from which the root is reached: loopback if it is on loopback. Sends nothing. */
    private static InetAddress addressFacing(InetSocketAddress root) throws IOException {
        if (root.getAddress().isLoopbackAddress()) {
            return root.getAddress();
        }
        try (java.net.DatagramSocket route = new java.net.DatagramSocket()) {
            route.connect(root);
            return route.getLocalAddress();
        }
    }

    /** Meets the other ranks, and starts the parts that need to know them. */
    Joined join() throws IOException {
        ProcessId process = ProcessId.current();
        List<String> entries = meet(new Identity(process, control.address()).encode() + " "
                + transports.card().encode());
        List<Identity> identities = new ArrayList<>();
        List<Card> cards = new ArrayList<>();
        for (String entry : entries) {
            String[] fields = entry.split(" ", 2);
            identities.add(Identity.parse(fields[0]));
            cards.add(Card.decode(fields[1]));
        }
        Joined result = start(new Roster(settings.rank(), identities), cards, process);
        backends.start(result.parts.routes().ring());
        return result;
    }

    private List<String> meet(String entry) throws IOException {
        if (root == null) {
            return List.of(entry);
        }
        try (Rendezvous _ = host(root)) {
            return Rendezvous.join(root, key, settings.rank(), settings.size(), entry, settings.joinTimeout());
        } catch (SocketTimeoutException e) {
            throw new SocketTimeoutException("the %d ranks did not all reach %s within %s (%s): %s"
                    .formatted(
                            settings.size(), root, Settings.JOB_JOIN_TIMEOUT, settings.joinTimeout(), e.getMessage()));
        }
    }

    private synchronized @Nullable Rendezvous host(InetSocketAddress address) throws IOException {
        if (settings.rank() == 0 && !settings.launched() && !stopped) {
            try {
                hosted = new Rendezvous(address, key, settings.size());
            } catch (IOException e) {
                throw new IOException("rank 0 cannot listen at " + address + ": " + e.getMessage(), e);
            }
        }
        return hosted;
    }

    private synchronized Joined start(Roster roster, List<Card> cards, ProcessId process) throws IOException {
        if (stopped) {
            throw new IOException("the core has stopped");
        }
        Routes routes = new Routes(
                engine,
                roster,
                settings.direct(),
                opener -> new Links(engine, transports, roster, key, settings, cards, opener));
        Messenger messenger = new Messenger(routes);
        FailureDetector detector = new FailureDetector(engine, roster, routes, messenger);
        Joined result = new Joined(
                new Parts(engine, roster, routes, messenger, backends),
                new Contexts(engine, roster, routes, messenger),
                detector);
        engine.run(() -> {
            List.of(routes.ring(), routes.links(), routes, detector).forEach(engine::add);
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
            ControlCommand command = commands.get(name);
            try {
                if (name.equals("card") && parts != null) {
                    parts.parts.routes().links().exchangeCards(arguments, channel);
                } else if (command != null) {
                    command.run(arguments, channel);
                } else {
                    channel.refuse("rank " + rank() + " has no command '" + name + "' now");
                }
            } catch (IOException | RuntimeException e) {
                channel.refuse(Objects.requireNonNullElse(e.getMessage(), e.toString()));
            }
        }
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
    public List<RouteState> routes() {
        Joined parts = joined;
        return parts == null ? List.of() : parts.parts.routes().states();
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
        if (hosted != null) {
            hosted.abort("rank 0 has stopped");
        }
        control.close();
        Joined parts = joined;
        if (parts != null) {
            engine.run(parts.detector::close);
            parts.parts.routes().close();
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
    }
}
