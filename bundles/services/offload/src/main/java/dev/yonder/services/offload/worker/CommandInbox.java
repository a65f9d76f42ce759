package dev.yonder.services.offload.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.Fault;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.Port;
import dev.yonder.services.offload.circle.Circle;
import dev.yonder.services.offload.circle.Envelope;
import dev.yonder.services.offload.circle.Layout;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A worker's seat in one circle: where its commands arrive. */
final class CommandInbox {
    private final WorkerRuntime worker;
    private final Circle circle;
    private final ControlChannel toHost;
    private final Map<PluginQueue, DomainView> views = new ConcurrentHashMap<>();
    private final Arena mappings = Arena.ofShared();
    private volatile Circle.@Nullable Seated seated;
    private boolean domain;

    // Under the role.
    private boolean leaving;

    CommandInbox(WorkerRuntime worker, Circle circle, ControlChannel toHost) {
        this.worker = worker;
        this.circle = circle;
        this.toHost = toHost;
    }

    void open(Layout layout, int seat, boolean isDomain) throws IOException {
        domain = isDomain;
        circle.sit(
                        layout,
                        seat,
                        isDomain ? layout::label : other -> other == seat ? worker.label() : "its host",
                        parts -> {
                            seated = parts;
                            parts.messenger().open(Envelope.COMMANDS, commands(parts));
                            parts.messenger()
                                    .open(
                                            Envelope.PLUGINS,
                                            (source, tag, _) ->
                                                    parts.messenger().reply(source, tag, plugins()));
                            parts.messenger().open(Envelope.SETTLE, (source, tag, _) -> settle(parts, source, tag));
                            return failed -> onFailed(parts, failed);
                        })
                // So that the host's silence is noticed even if it never sends.
                .routes()
                .target(layout.seat(seat).host());
    }

    private byte[] plugins() {
        return worker.lanes.values().stream()
                .filter(PluginQueue::hasServed)
                .map(lane -> new PluginHeader(lane.name, lane.version()) + "\t" + lane.isStaffed())
                .collect(Collectors.joining("\n"))
                .getBytes(UTF_8);
    }

    /** Under the role. */
    private void settle(Circle.Seated parts, int source, long tag) {
        Thread.ofPlatform().daemon().name("yonder-settle").start(() -> {
            try {
                worker.lanes
                        .values()
                        .forEach(lane -> lane.awaitRunning(
                                command -> command.circle.roster() == parts.roster() && command.source == source));
                parts.messenger().reply(source, tag, Messenger.empty());
            } catch (YonderException _) {
                // The worker has stopped, which fails the call.
            }
        });
    }

    private Port commands(Circle.Seated parts) {
        return new Port() {
            @Override
            public void receive(int source, long tag, byte[] body) {
                take(parts, source, tag, body);
            }

            @Override
            public boolean answersAtOnce() {
                return true;
            }
        };
    }

    /** Under the role. */
    private void take(Circle.Seated parts, int source, long tag, byte[] message) {
        if (leaving) {
            throw gone(parts, source).exception();
        }
        String name = Envelope.pluginOf(message);
        PluginQueue lane = worker.lanes.get(name);
        if (lane == null || !lane.hasServed()) {
            throw new YonderException(ErrorCode.NOT_FOUND, worker.label() + " has no plugin " + name);
        }
        DomainView view = domain ? views.computeIfAbsent(lane, _ -> new DomainView(parts, mappings)) : null;
        lane.offer(new Incoming(lane, parts, view, source, tag, message));
    }

    private Fault gone(Circle.Seated parts, int source) {
        return source == parts.self().host()
                ? new Fault(ErrorCode.CLOSED, "the domain or worker was closed before the command ended")
                : new Fault(
                        ErrorCode.PEER_FAILED, parts.layout().label(parts.self().number()) + " has left the domain");
    }

    /** Under the role. */
    private void onFailed(Circle.Seated parts, int seat) {
        if (seat == parts.self().host()) {
            try {
                toHost.close();
            } catch (IOException _) {
                // Its reader wakes either way.
            }
        } else if (!leaving) {
            Layout.Seat failed = parts.layout().seat(seat);
            views.forEach((lane, view) -> lane.announce(plugin -> {
                // What it had sent has run by now, and nobody waits for the rest.
                lane.unfinished.stream()
                        .filter(command -> command.circle.roster() == parts.roster() && command.source == seat)
                        .forEach(command -> command.fail(ErrorCode.PEER_FAILED, "its sender has gone"));
                if (!failed.isHost()) {
                    plugin.onMemberFailed(view, view.member(failed.entry().id()));
                }
            }));
        }
    }

    /** Lets the plugins run what has arrived from a domain, fails the rest, and leaves once the answers are out. */
    void close() {
        try {
            Circle.Seated parts = seated;
            if (parts != null) {
                worker.engine.run(() -> leaving = true);
                views.forEach((lane, view) -> lane.announceAndWait(plugin -> plugin.onDomainStopped(view)));
                worker.lanes
                        .values()
                        .forEach(lane -> lane.failAll(command ->
                                command.circle.roster() == parts.roster() ? gone(parts, command.source) : null));
                if (domain) {
                    circle.flush();
                }
            }
        } finally {
            circle.close("the domain has stopped");
            mappings.close();
        }
    }
}
