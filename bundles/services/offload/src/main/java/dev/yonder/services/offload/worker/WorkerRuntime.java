package dev.yonder.services.offload.worker;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.core.Lease;
import dev.yonder.core.Parts;
import dev.yonder.core.Buffers;
import dev.yonder.core.memory.Elements;
import dev.yonder.core.Progress;
import dev.yonder.core.progress.ProgressTask;
import dev.yonder.services.offload.circle.Circle;
import dev.yonder.services.offload.circle.Circles;
import dev.yonder.services.offload.circle.Layout;
import dev.yonder.settings.Settings;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Base64;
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

/** This process as a worker. Thread-safe. */
public final class WorkerRuntime implements PluginContext, Lease.Resource, ProgressTask {
    private static final Logger LOG = LoggerFactory.getLogger(WorkerRuntime.class);
    private static final String TIMEOUT = "offload.timeout";

    final Progress engine;
    final Settings settings;
    final Duration timeout;
    final Map<String, PluginQueue> lanes = new ConcurrentHashMap<>();
    private final Parts parts;
    private final Circles circles;
    private final long id;
    private final Map<Plugin, Runnable> listings = Collections.synchronizedMap(new IdentityHashMap<>());
    private final Set<Circle> joined = ConcurrentHashMap.newKeySet();

    public WorkerRuntime(Lease lease, Circles circles, long id) {
        this.parts = lease.parts();
        this.engine = parts.engine();
        this.settings = lease.settings();
        this.circles = circles;
        this.id = id;
        // By default a plugin that waits for a silent host outlasts it.
        timeout = settings.get(TIMEOUT).isPresent()
                ? settings.duration(TIMEOUT, "")
                : settings.timeout().plus(settings.timeout());
    }

    String label() {
        return "worker " + id;
    }

    /** Puts a plugin in its predecessor's place, or lists it with the reason why not, for the console to find. */
    public void add(Plugin plugin, Bundle bundle) {
        String name = String.valueOf(bundle.getSymbolicName());
        String problem = "";
        try {
            PluginHeader header = PluginHeader.parse(bundle.getHeaders("").get(Plugin.HEADER));
            name = header.name();
            lanes.computeIfAbsent(name, known -> new PluginQueue(this, known))
                    .replace(plugin, header.version(), String.valueOf(bundle.getSymbolicName()));
        } catch (IllegalArgumentException | YonderException e) {
            problem = String.valueOf(e.getMessage());
            LOG.debug("{} refuses the plugin {}: {}", label(), name, problem);
        }
        listings.put(
                plugin,
                parts.backends().list(new Monitor.BackendState(bundle.getBundleId(), "plugin", name, 0, problem)));
    }

    public void remove(Plugin plugin) {
        lanes.values().forEach(lane -> lane.retire(plugin));
        Optional.ofNullable(listings.remove(plugin)).ifPresent(Runnable::run);
    }

    /** Returns {@link Circle#routes()} of every circle that it has joined. */
    public List<String> routes() {
        return joined.stream().flatMap(Circle::routes).toList();
    }

    /** Returns the name of each plugin that serves, followed by that of its bundle. */
    public List<String> serving() {
        return lanes.values().stream()
                .filter(PluginQueue::isStaffed)
                .flatMap(lane -> Stream.of(lane.name, lane.bundleName()))
                .toList();
    }

    /**
     * Serves a host for as long as its channel is open. The host sends a key, an address to listen on and its core
     * settings, and gets this worker's contact; then the seat, whether it is a domain, and the layout; and at last a word to
     * leave.
     */
    public void join(List<String> request, ControlChannel channel) throws IOException {
        Settings shared =
                settings.with(Map.of(Settings.CORE_TIMEOUT, request.get(2), Settings.CORE_GRACE, request.get(3)));
        Circle circle =
                circles.open(engine, shared, JobKey.ofText(request.get(0)), InetAddress.ofLiteral(request.get(1)));
        joined.add(circle);
        CommandInbox desk = new CommandInbox(this, circle, channel);
        try {
            channel.answer(List.of(circle.contact()));
            List<String> seating = channel.receive();
            desk.open(
                    new Layout(seating.stream()
                            .skip(2)
                            .map(Base64.getDecoder()::decode)
                            .toList()),
                    Integer.parseInt(seating.get(0)),
                    Boolean.parseBoolean(seating.get(1)));
            channel.answer(List.of());
            channel.receive();
        } finally {
            desk.close();
            joined.remove(circle);
        }
        channel.answer(List.of());
    }

    @Override
    public int work(boolean thorough) {
        return 0;
    }

    @Override
    public void tick(long elapsedNs) {
        lanes.values().forEach(lane -> lane.tick(elapsedNs));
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
        Elements.reduce(type, op, source, 0, target, 0, source.byteSize());
    }

    /** The hosts see this worker go, and then its plugins are closed. */
    @Override
    public void quiesce() {
        joined.forEach(circle -> circle.close(label() + " is stopping"));
        lanes.values().forEach(PluginQueue::close);
    }

    @Override
    public void release() {
        engine.remove(this);
    }
}
