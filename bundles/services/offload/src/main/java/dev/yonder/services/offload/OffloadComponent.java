package dev.yonder.services.offload;

import dev.yonder.Yonder;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.DeviceState;
import dev.yonder.core.Lease;
import dev.yonder.internal.Model;
import dev.yonder.internal.OffloadFactory;
import dev.yonder.offload.Domain;
import dev.yonder.offload.OffloadService;
import dev.yonder.services.offload.host.HostDomain;
import dev.yonder.services.offload.host.OffloadHost;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.services.offload.worker.WorkerRuntime;
import dev.yonder.spi.offload.Plugin;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleEvent;
import org.osgi.framework.FrameworkUtil;
import org.osgi.framework.ServiceReference;
import org.osgi.framework.ServiceRegistration;
import org.osgi.framework.SynchronousBundleListener;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.osgi.service.component.annotations.ReferenceCardinality;
import org.osgi.service.component.annotations.ReferencePolicy;

/** The offload model, in a rank or in a worker. In a worker it also tracks the registered plugins. */
@Component(service = Model.class, immediate = true)
public final class OffloadComponent implements Model, OffloadFactory {
    private final BundleContext context;

    private final OffloadHost host;

    /** The plugins that do not run yet, because this is not yet a worker or their bundle's activator may still throw. */
    private final IdentityHashMap<Plugin, Bundle> pendingPlugins = new IdentityHashMap<>();

    private final List<ServiceRegistration<?>> commands = new CopyOnWriteArrayList<>();
    private @Nullable WorkerRuntime worker;

    @Activate
    public OffloadComponent(BundleContext context) {
        this.context = context;
        host = new OffloadHost(context);
        register("worker", host::relay);
    }

    @Deactivate
    void deactivate() {
        commands.forEach(ServiceRegistration::unregister);
    }

    private void register(String name, ControlCommand command) {
        commands.add(context.registerService(
                ControlCommand.class, command, FrameworkUtil.asDictionary(Map.of(ControlCommand.NAME, name))));
    }

    @Override
    public OffloadService connect(Yonder yonder) {
        return host.connect(Lease.of(yonder));
    }

    @Override
    public OffloadService connect(Yonder yonder, InetSocketAddress address, Path keyFile) {
        return host.connect(Lease.of(yonder), address, keyFile);
    }

    @Override
    public Domain newDomain(Yonder yonder) {
        return new HostDomain(Lease.of(yonder));
    }

    @Override
    public synchronized InetSocketAddress serveAsWorker(Yonder yonder, long workerId) {
        Lease lease = Lease.of(yonder);
        WorkerRuntime runtime = new WorkerRuntime(lease, workerId);
        lease.own(runtime);
        lease.progress().add(runtime);
        worker = runtime;
        context.addBundleListener((SynchronousBundleListener) event -> {
            if (event.getType() == BundleEvent.STARTED) {
                startPendingPlugins();
            }
        });
        startPendingPlugins();
        commands.add(context.registerService(DeviceState.class, runtime, null));
        register(WorkerProtocol.OPEN, runtime::join);
        register("routes", (_, channel) -> channel.answer(runtime.routes()));
        register("plugins", (_, channel) -> channel.answer(runtime.serving()));
        return lease.mesh().controlAddress();
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    synchronized void addPlugin(Plugin plugin, ServiceReference<Plugin> reference) {
        pendingPlugins.put(plugin, reference.getBundle());
        startPendingPlugins();
    }

    private synchronized void startPendingPlugins() {
        WorkerRuntime runtime = worker;
        new IdentityHashMap<>(pendingPlugins).forEach((plugin, bundle) -> {
            if (runtime != null && bundle.getState() == Bundle.ACTIVE) {
                pendingPlugins.remove(plugin);
                runtime.add(plugin, bundle);
            }
        });
    }

    synchronized void removePlugin(Plugin plugin) {
        pendingPlugins.remove(plugin);
        if (worker != null) {
            worker.remove(plugin);
        }
    }
}
