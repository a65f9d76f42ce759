package dev.yonder.services.offload.circle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.link.Links;
import dev.yonder.core.link.OpenTransport;
import dev.yonder.core.link.PeerAddress;
import dev.yonder.core.mesh.SettingsContext;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.progress.ProgressTask;
import dev.yonder.core.Promise;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Routes;
import dev.yonder.settings.Settings;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This process's place in a circle. It has routes and links of its own, and shares the rank's progress role, so one waiting
 * thread serves all. Off the role; thread-safe.
 */
public final class Circle {
    private static final Logger LOG = LoggerFactory.getLogger(Circle.class);

    private final Progress engine;
    private final Settings settings;
    private final JobKey key;
    private final Consumer<Circle> onClose;
    private final Transports transports;
    private final ControlListener control;
    private final IdentityHashMap<Transport, OpenTransport> opened = new IdentityHashMap<>();
    private volatile @Nullable Seated seated;
    private boolean closed;

    /** What it has once it knows the others. */
    public record Seated(
            Progress engine,
            Layout layout,
            PeerTable roster,
            Routes routes,
            Messenger messenger,
            List<ProgressTask> duties) {
        public Layout.Seat self() {
            return layout.seat(roster.rank());
        }
    }

    Circle(Progress engine, Settings settings, JobKey key, InetAddress address, Consumer<Circle> onClose)
            throws IOException {
        this.engine = engine;
        this.settings = settings;
        this.key = key;
        this.onClose = onClose;
        transports = new Transports(
                engine,
                new SettingsContext(settings, address, engine),
                settings.timeout().toNanos());
        control = new ControlListener(new InetSocketAddress(address, 0), key, settings.timeout(), this::exchangeCards);
    }

    private void exchangeCards(ControlChannel channel) throws IOException {
        List<String> request = channel.receive();
        Seated parts = seated;
        if (parts == null || request.size() != 3) {
            channel.refuse("not seated yet");
        } else {
            parts.routes.links().exchangeCards(request.subList(1, 3), channel);
        }
    }

    synchronized void add(Transport transport) {
        try {
            String reason = transport.unavailableReason().orElse(null);
            if (reason != null) {
                transports.noteProblem(transport, reason);
            } else if (!closed) {
                opened.put(transport, transports.add(transport));
            }
        } catch (IOException | RuntimeException | LinkageError e) {
            transports.noteProblem(transport, String.valueOf(e.getMessage()));
            LOG.warn("transport {} cannot serve workers: {}", transport.name(), e.getMessage());
        }
    }

    synchronized void remove(Transport transport) {
        transports.forgetProblem(transport);
        OpenTransport open = opened.remove(transport);
        if (open != null && !closed) {
            transports.remove(open);
        }
    }

    /** Returns how the others reach this process. */
    public String contact() throws IOException {
        return new Member(ProcessId.current(), control.address()).encode() + " "
                + transports.card().encode();
    }

    /**
     * Takes a seat, and starts to serve.
     *
     * @param label names a seat in errors
     * @param prepare opens ports and exposes memory before any link can be made, and returns who hears, under the role, of
     *     each seat that fails
     */
    public synchronized Seated sit(
            Layout layout, int seat, IntFunction<String> label, Function<Seated, IntConsumer> prepare)
            throws IOException {
        if (closed) {
            throw new IOException("it was closed while it started");
        }
        List<Member> identities = new ArrayList<>();
        List<PeerAddress> cards = new ArrayList<>();
        for (Layout.Seat other : layout.seats()) {
            String[] fields = other.entry().contact().split(" ", 2);
            identities.add(Member.parse(fields[0]));
            cards.add(PeerAddress.decode(fields[1]));
        }
        PeerTable roster = new PeerTable(seat, identities, label);
        Routes routes = new Routes(
                engine,
                roster,
                settings.direct(),
                opener -> new Links(engine, transports, roster, key, settings, cards, opener));
        List<ProgressTask> duties = new ArrayList<>(List.of(routes.ring(), routes.links(), routes));
        Seated parts = new Seated(engine, layout, roster, routes, new Messenger(routes), duties);
        duties.add(new Departures(parts, prepare.apply(parts)));
        engine.run(() -> {
            duties.forEach(engine::add);
            routes.links().start();
            seated = parts;
        });
        return parts;
    }

    /** Waits, for at most {@code core.timeout}, until the live peers have taken all that was sent to them, answers included. */
    public void flush() {
        Seated parts = seated;
        if (parts == null) {
            return;
        }
        List<Promise<Long>> marks = new ArrayList<>();
        for (int peer : parts.routes.states().stream()
                .mapToInt(Monitor.RouteState::peer)
                .distinct()
                .toArray()) {
            Promise<Long> mark = new Promise<>(engine);
            try {
                // No port has this id, but the refusal comes only after all that is before it in the stream.
                parts.messenger.send(peer, 0, 0, Messenger.empty(), mark.ending(Long::valueOf));
                marks.add(mark);
            } catch (YonderException _) {
                // It has gone, and takes nothing more.
            }
        }
        engine.await(
                () -> marks.stream().allMatch(Promise::hasEnded),
                settings.timeout().toNanos(),
                false);
    }

    /** Leaves at once. What is in flight, or comes later, fails with {@code CLOSED} and this text. */
    public synchronized void close(String why) {
        if (closed) {
            return;
        }
        closed = true;
        control.close();
        Seated parts = seated;
        if (parts != null) {
            engine.run(() -> {
                parts.routes.ring().work(false);
                for (int peer = 0; peer < parts.roster.size(); peer++) {
                    Fault fault = new Fault(ErrorCode.CLOSED, why, peer);
                    parts.roster.markFailed(fault);
                    parts.routes.fail(fault);
                }
                parts.duties.forEach(engine::remove);
            });
            parts.routes.copier().close();
        }
        transports.closeAll();
        opened.clear();
        onClose.accept(this);
    }

    /** Returns each route's peer by name, followed by its encoded state. */
    public Stream<String> routes() {
        Seated parts = seated;
        return parts == null
                ? Stream.empty()
                : parts.routes.states().stream()
                        .flatMap(route ->
                                Stream.concat(Stream.of(parts.roster.name(route.peer())), route.encode().stream()));
    }
}
