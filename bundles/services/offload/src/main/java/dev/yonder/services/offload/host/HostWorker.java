package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.PluginInfo;
import dev.yonder.offload.Worker;
import dev.yonder.offload.WorkerInfo;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.services.offload.protocol.WorkerProtocol.PluginState;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.jar.JarInputStream;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;

/** A program's connection to a worker, with a mesh of the two. Thread-safe. */
final class HostWorker implements Worker, Lease.LocalResource {
    final HostService service;
    final CommandSender sender;

    /** The number of domains that have this worker as a member and are not idle. */
    final AtomicInteger domains = new AtomicInteger();

    final ServiceClient.Row row;
    private final int maxTasks;
    private final HostMesh hostMesh;
    private final LostCommands losses = new LostCommands();
    private volatile @Nullable Fault refusal;
    private volatile boolean closed;

    private HostWorker(HostService service, ServiceClient.Line line, int maxTasks, HostMesh hostMesh)
            throws IOException {
        this.service = service;
        this.row = line.worker();
        this.maxTasks = maxTasks;
        this.hostMesh = hostMesh;
        hostMesh.addWorker(service, line.channel(), row.id(), maxTasks);
        Layout layout = new Layout(false, List.of(hostMesh.describe(List.of())));
        hostMesh.start(layout, List.of());
        sender = new CommandSender(service.lease, hostMesh.mesh, layout.worker(row.id()), () -> refusal, losses);
    }

    /** Returns once a transport reaches the worker. Closes the line's channel if it fails. */
    static HostWorker open(HostService service, ServiceClient.Line line, int maxTasks) throws IOException {
        HostMesh hostMesh = null;
        HostWorker worker = null;
        try {
            hostMesh = new HostMesh(service.lease, JobKey.random(), service.hostAddress());
            worker = new HostWorker(service, line, maxTasks, hostMesh);
            service.host.workers.add(worker);
            service.lease.own(worker);
            service.checkOpen();
            String _ = worker.transport();
            return worker;
        } catch (IOException | RuntimeException e) {
            WorkerProtocol.disconnect(line.channel());
            if (worker != null) {
                worker.abandon();
            } else if (hostMesh != null) {
                hostMesh.close("the worker did not start");
            }
            throw e;
        }
    }

    /** Has the worker open its end of a domain's mesh. */
    void addTo(HostMesh domain, long memberId) {
        sender.checkOpen();
        OffloadHost.talkTo(
                this, () -> domain.addWorker(service, service.client.reach(row).channel(), memberId, maxTasks));
    }

    /** Sends a request to the worker's control port, and returns the answer. */
    List<String> ask(List<String> request) throws IOException {
        try (ControlChannel channel = service.client.reach(row).channel()) {
            return ServiceClient.ask(channel, request);
        }
    }

    private List<String> control(String... request) {
        sender.checkOpen();
        return OffloadHost.talkTo(this, () -> ask(List.of(request)));
    }

    private void change(Action action, String... operands) {
        control(new CtlRequest(action, List.of(operands)).encode().toArray(String[]::new));
    }

    @Override
    public WorkerInfo info() {
        return infoOf(row);
    }

    static WorkerInfo infoOf(ServiceClient.Row row) {
        return new WorkerInfo(row.id(), row.group(), row.pid());
    }

    @Override
    public String transport() {
        return sender.transport();
    }

    @Override
    public List<PluginInfo> plugins() {
        return sender.plugins().stream()
                .filter(PluginState::serving)
                .map(plugin -> new PluginInfo(plugin.name(), plugin.version()))
                .toList();
    }

    @Override
    public PluginClient plugin(String name, int version) {
        return sender.client(name, version);
    }

    @Override
    public void install(URL jar) {
        change(Action.INSTALL, Base64.getEncoder().encodeToString(read(jar)));
    }

    @Override
    public void update(URL jar) {
        byte[] bytes = read(jar);
        change(
                Action.FORCE_UPDATE,
                symbolicName(jar, bytes),
                Base64.getEncoder().encodeToString(bytes));
    }

    @Override
    public void reload(String plugin) {
        change(Action.UPDATE, bundleOf(plugin));
    }

    @Override
    public void uninstall(String plugin) {
        change(Action.UNINSTALL, bundleOf(plugin));
    }

    private String bundleOf(String plugin) {
        return control("plugins").stream()
                .gather(Gatherers.windowFixed(2))
                .filter(pair -> pair.getFirst().equals(plugin))
                .map(List::getLast)
                .findFirst()
                .orElseThrow(() -> new YonderException(ErrorCode.NOT_FOUND, this + " has no plugin '" + plugin + "'"));
    }

    private static byte[] read(URL jar) {
        try (InputStream in = Objects.requireNonNull(jar, "the jar's URL").openStream()) {
            byte[] bytes = in.readNBytes(ControlChannel.MAX_JAR_BYTES + 1);
            if (bytes.length > ControlChannel.MAX_JAR_BYTES) {
                throw new YonderException(
                        ErrorCode.LIMIT_EXCEEDED,
                        jar + " is past the limit of " + ControlChannel.MAX_JAR_BYTES + " bytes");
            }
            return bytes;
        } catch (IOException e) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "cannot read " + jar + ": " + e.getMessage());
        }
    }

    private static String symbolicName(URL jar, byte[] bytes) {
        try (JarInputStream in = new JarInputStream(new ByteArrayInputStream(bytes), false)) {
            return Optional.ofNullable(in.getManifest())
                    .map(manifest -> manifest.getMainAttributes().getValue("Bundle-SymbolicName"))
                    .map(header -> header.split(";", -1)[0].strip())
                    .orElseThrow(() -> new IOException("it has no Bundle-SymbolicName"));
        } catch (IOException e) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, jar + " is corrupt or not a bundle: " + e.getMessage());
        }
    }

    @Override
    public Request<Void> stopAsync() {
        sender.checkOpen();
        if (domains.get() > 0) {
            throw new YonderException(ErrorCode.IN_USE, this + " is a member of a domain; stop that first");
        }
        refusal = new Fault(ErrorCode.WRONG_STATE, this + " is stopping");
        return OffloadHost.runInBackground(service.lease, "worker-stop", () -> {
            service.lease.progress().await(sender::isIdle);
            abandon();
            losses.check(toString());
        });
    }

    @Override
    public void close() {
        if (closed) {
            return;
        }
        refuseCommands();
        try {
            CommandSender.finish(service.lease, List.of(sender), () -> false);
        } finally {
            abandon();
        }
        losses.check(toString());
    }

    private void refuseCommands() {
        losses.beginClosing();
        refusal = new Fault(ErrorCode.CLOSED, this + " has been closed");
    }

    @Override
    public void abandon() {
        refuseCommands();
        service.host.workers.remove(this);
        service.lease.disown(this);
        hostMesh.close(this + " was closed before the command ended");
        closed = true;
    }

    @Override
    public String toString() {
        return "worker " + row.id();
    }
}
