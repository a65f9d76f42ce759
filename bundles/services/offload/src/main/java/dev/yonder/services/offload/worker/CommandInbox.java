package dev.yonder.services.offload.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.Port;
import dev.yonder.core.Target;
import dev.yonder.services.offload.protocol.CommandEnvelope;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.services.offload.protocol.WorkerProtocol.PluginState;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Receives a worker's commands in one mesh, and passes each to its plugin's queue. */
final class CommandInbox implements Port {
    final Mesh mesh;
    final Layout layout;
    final Layout.MemberInfo self;

    /** Owns the mappings of the hosts' buffers, and is closed after the mesh. */
    final Arena mappings;

    private final WorkerRuntime worker;
    private final Map<PluginQueue, DomainView> views = new ConcurrentHashMap<>();

    /** The serials of the hosts that have asked for a client, by the plugin header that they asked for. */
    private final Map<String, Set<Integer>> clients = new ConcurrentHashMap<>();

    // Guarded by the progress lock.
    private boolean leaving;

    /** Takes a mesh that has its members, and has not started. */
    CommandInbox(WorkerRuntime worker, Mesh mesh, Layout layout, Arena mappings) {
        this.worker = worker;
        this.mesh = mesh;
        this.layout = layout;
        this.mappings = mappings;
        self = layout.member(mesh.members().self());
    }

    /** Starts the mesh, and returns when the host has asked the worker to leave. Throws if the host's channel closes first. */
    void serve(ControlChannel toHost) throws IOException {
        try {
            mesh.openPort(WorkerProtocol.COMMANDS_PORT, this);
            mesh.openPort(WorkerProtocol.PLUGINS_PORT, this::listPlugins);
            mesh.openPort(
                    WorkerProtocol.AWAIT_PORT,
                    (source, tag, _) -> WorkerRuntime.startThread("await-commands", () -> awaitCommands(source, tag)));
            Runnable _ = mesh.onFailure(serial -> onFailure(layout.member(serial), toHost));
            mesh.start();
            // Watches for the host's failure even if it never sends.
            Target _ = mesh.target(self.host());
            toHost.answer(List.of());
            WorkerProtocol.checkCode(toHost.receive(), WorkerProtocol.LEAVE);
        } finally {
            drain();
        }
    }

    private void listPlugins(Target source, long tag, byte[] wanted) {
        String header = new String(wanted, UTF_8);
        if (worker.queues.values().stream().anyMatch(queue -> queue.header().equals(header))) {
            clients.computeIfAbsent(header, _ -> ConcurrentHashMap.newKeySet()).add(source.serial());
        }
        source.reply(tag, plugins());
    }

    /** Any thread: returns how many live hosts have a client for the plugin's present version. */
    long countClients(PluginQueue queue) {
        return clients.getOrDefault(queue.header(), Set.of()).stream()
                .filter(serial -> !mesh.members().hasFailed(serial))
                .count();
    }

    private byte[] plugins() {
        return PluginState.encode(worker.queues.values().stream()
                .filter(PluginQueue::hasServed)
                .map(queue -> new PluginState(queue.name, queue.version, queue.isServing()))
                .toList());
    }

    private void awaitCommands(Target source, long tag) {
        try {
            for (PluginQueue queue : worker.queues.values()) {
                queue.awaitRunning(command -> command.isFrom(this, source.serial()));
            }
            source.reply(tag, new byte[0]);
        } catch (YonderException _) {
            // The worker has stopped, which fails the call.
        }
    }

    @Override
    public void receive(Target source, long tag, byte[] message) {
        if (leaving) {
            throw leftFault(source).exception();
        }
        String name = CommandEnvelope.pluginOf(message);
        PluginQueue queue = worker.queues.get(name);
        if (queue == null || !queue.hasServed()) {
            throw new YonderException(ErrorCode.NOT_FOUND, worker.label + " has no plugin " + name);
        }
        DomainView view = layout.isDomain ? views.computeIfAbsent(queue, _ -> new DomainView()) : null;
        queue.offer(new ReceivedCommand(queue, this, view, source, tag, message));
    }

    @Override
    public boolean answersAtOnce() {
        return true;
    }

    /** Returns the fault for a command that this worker will not finish, because it is leaving. */
    private Fault leftFault(Target source) {
        return source.serial() == self.host()
                ? new Fault(ErrorCode.CLOSED, "the domain or worker was closed before the command ended")
                : new Fault(ErrorCode.PEER_FAILED, mesh.members().name(self.serial()) + " has left the domain");
    }

    /** Caller holds the progress lock. */
    private void onFailure(Layout.MemberInfo failed, ControlChannel toHost) {
        if (failed.serial() == self.host()) {
            WorkerProtocol.disconnect(toHost);
        } else if (!leaving) {
            views.forEach((queue, view) -> queue.enqueueCall(plugin -> {
                // The failed member's commands have run by now, and nobody waits for those that are unfinished.
                queue.unfinished.stream()
                        .filter(command -> command.isFrom(this, failed.serial()))
                        .forEach(command -> command.fail(ErrorCode.PEER_FAILED, "its sender has gone"));
                if (!failed.isHost()) {
                    plugin.onMemberFailed(view, view.member(failed.entry().id()));
                }
            }));
        }
    }

    /** Refuses new commands. In a domain the plugins run those that have arrived, and the answers are delivered. The rest fail. */
    private void drain() {
        worker.progress.run(() -> leaving = true);
        views.forEach((queue, view) -> queue.enqueueCallAndWait(plugin -> plugin.onDomainStopped(view)));
        for (PluginQueue queue : worker.queues.values()) {
            queue.failAll(command -> command.inbox == this ? leftFault(command.source) : null);
        }
        if (layout.isDomain) {
            mesh.flush();
        }
    }

    /** The domain as the plugins of one name see it. Immutable. */
    private final class DomainView implements Membership {
        private final Map<Integer, Member> bySerial = new LinkedHashMap<>();
        private final List<Member> members;

        DomainView() {
            layout.workers().forEach(info -> bySerial.put(info.serial(), new DomainMember(CommandInbox.this, info)));
            members = List.copyOf(bySerial.values());
        }

        @Override
        public Member self() {
            return member(self.entry().id());
        }

        @Override
        public List<Member> members() {
            return members;
        }

        @Override
        public Member member(long id) {
            return Objects.requireNonNull(bySerial.get(layout.worker(id).serial()));
        }
    }
}
