package dev.yonder.services.offload.worker;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.Buffers;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.settings.Settings;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The plugins and meshes of a process that is a worker. Thread-safe. */
public final class WorkerRuntime implements PluginContext, DeviceState, Lease.Resource, Progress.Task {
    private static final Logger LOG = LoggerFactory.getLogger(WorkerRuntime.class);
    private static final String TIMEOUT = "offload.timeout";

    final Progress progress;
    final ModelCounters counts;
    final Settings settings;
    final Duration timeout;
    final String label;
    final Map<String, PluginQueue> queues = new ConcurrentHashMap<>();
    private final Lease lease;
    private final long id;
    private final Map<Plugin, Runnable> unlistActions = Collections.synchronizedMap(new IdentityHashMap<>());
    private final Set<Mesh> meshes = ConcurrentHashMap.newKeySet();
    private final Set<CommandInbox> inboxes = ConcurrentHashMap.newKeySet();

    public WorkerRuntime(Lease lease, long id) {
        this.lease = lease;
        this.progress = lease.progress();
        this.settings = lease.settings();
        this.id = id;
        counts = progress.counters().of(ModelKind.OFFLOAD);
        label = "worker " + id;
        // By default a plugin that waits for a silent host sees that host cut off before its own timeout.
        timeout = settings.get(TIMEOUT).isPresent()
                ? settings.duration(TIMEOUT, "")
                : settings.timeout().plus(settings.timeout());
    }

    /** Installs a plugin in place of its predecessor. If that fails, the reason is listed where the console reads it. */
    public void add(Plugin plugin, Bundle bundle) {
        String name = String.valueOf(bundle.getSymbolicName());
        String problem = "";
        try {
            PluginHeader header = PluginHeader.parse(bundle.getHeaders("").get(Plugin.HEADER));
            name = header.name();
            queues.computeIfAbsent(name, known -> new PluginQueue(this, known))
                    .replace(plugin, header.version(), String.valueOf(bundle.getSymbolicName()));
        } catch (IllegalArgumentException | YonderException e) {
            problem = String.valueOf(e.getMessage());
            LOG.debug("{} refuses the plugin {}: {}", label, name, problem);
        }
        unlistActions.put(
                plugin,
                lease.backends()
                        .list(new Monitor.BackendState(
                                bundle.getBundleId(),
                                Monitor.PLUGIN,
                                name,
                                0,
                                problem,
                                problem.isEmpty() ? Monitor.Role.SERVING : Monitor.Role.UNAVAILABLE)));
    }

    public void remove(Plugin plugin) {
        queues.values().forEach(queue -> queue.remove(plugin));
        Optional.ofNullable(unlistActions.remove(plugin)).ifPresent(Runnable::run);
    }

    /** Returns the routes of all its meshes: for each, the peer's name followed by the route's encoded state. */
    public List<String> routes() {
        return meshes.stream()
                .flatMap(mesh -> mesh.routes().stream()
                        .flatMap(route ->
                                Stream.concat(Stream.of(mesh.members().name(route.peer())), route.encode().stream())))
                .toList();
    }

    /** Returns the name of each plugin that serves, followed by that of its bundle. */
    public List<String> serving() {
        return queues.values().stream()
                .filter(PluginQueue::isServing)
                .flatMap(queue -> Stream.of(queue.name, queue.bundleName))
                .toList();
    }

    /** Answers the requests of the {@link WorkerProtocol}, and serves in the host's mesh until it leaves or the channel closes. */
    public void join(List<String> request, ControlChannel channel) throws IOException {
        WorkerProtocol.Open open = WorkerProtocol.Open.decode(request);

        Arena mappings = Arena.ofShared();
        Mesh mesh = lease.openMesh(settings.with(open.settings()), open.key(), open.address());
        mesh.unmapWith(mappings::close);
        meshes.add(mesh);
        try {
            channel.answer(List.of(mesh.contact()));
            Layout layout = Layout.decode(channel.receive());
            layout.addTo(mesh);
            CommandInbox inbox = new CommandInbox(this, mesh, layout, mappings);
            inboxes.add(inbox);
            inbox.serve(channel);
        } finally {
            mesh.close("the domain has stopped");
            meshes.remove(mesh);
            inboxes.removeIf(inbox -> inbox.mesh.equals(mesh));
        }
        channel.answer(List.of());
    }

    long countClients(PluginQueue queue) {
        return inboxes.stream().mapToLong(inbox -> inbox.countClients(queue)).sum();
    }

    @Override
    public Optional<String> clientsOf(Monitor.BackendState plugin) {
        return Optional.ofNullable(queues.get(plugin.name()))
                .filter(_ -> plugin.kind().equals(Monitor.PLUGIN))
                .map(this::countClients)
                .filter(count -> count > 0)
                .map(count -> count + (count == 1 ? " live client" : " live clients"));
    }

    @Override
    public Optional<String> heldOn(Monitor.BackendState backend) {
        return Optional.empty();
    }

    /** Says whether a plugin may be waiting for a host or a worker that is paused. */
    boolean waitsForPausedPeer() {
        return meshes.stream().anyMatch(Mesh::waitsForPausedPeer);
    }

    @Override
    public void tick(long elapsedNs) {
        queues.values().forEach(queue -> queue.tick(elapsedNs));
    }

    @Override
    public long workerId() {
        return id;
    }

    @Override
    public Optional<String> setting(String key) {
        return settings.get(key);
    }

    @Override
    public void reduce(DataType type, ReduceOp op, MemorySegment source, MemorySegment target) {
        Buffers.checkElements(type, op, source.byteSize());
        if (source.byteSize() != target.byteSize()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "the source has " + source.byteSize() + " bytes, but the target " + target.byteSize());
        }
        Buffers.reduce(type, op, source, target);
    }

    /** Leaves every mesh, so that the hosts see this worker fail, and then closes the plugins. */
    @Override
    public void quiesce() {
        meshes.forEach(mesh -> mesh.close(label + " is stopping"));
        queues.values().forEach(PluginQueue::close);
    }

    @Override
    public void release() {
        progress.remove(this);
    }

    /** Runs a task that may block on a thread of its own. The caller may hold the progress lock. */
    static void startThread(String name, Runnable task) {
        Thread.ofPlatform().daemon().name("yonder-" + name).start(task);
    }
}
