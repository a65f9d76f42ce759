package dev.yonder.core.runtime;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.ControlCommand;
import dev.yonder.control.Monitor;
import dev.yonder.control.Settings;
import dev.yonder.core.Model;
import dev.yonder.spi.Backend;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleContext;
import org.osgi.framework.FrameworkUtil;
import org.osgi.framework.ServiceRegistration;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.ConfigurationPolicy;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.osgi.service.component.annotations.ReferenceCardinality;
import org.osgi.service.component.annotations.ReferencePolicy;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The core as Declarative Services sees it. Joining has a thread of its own, so activation never waits for other ranks. */
@Component(
        service = {},
        immediate = true,
        configurationPid = Settings.PID,
        configurationPolicy = ConfigurationPolicy.REQUIRE)
public final class CoreComponent {
    private static final Logger LOG = LoggerFactory.getLogger(CoreComponent.class);

    private final BundleContext bundleContext;
    private final Map<String, Object> configuration;
    private final Models models = new Models();
    private final Map<String, ControlCommand> commands = new ConcurrentHashMap<>();
    private final CompletableFuture<Boolean> joined = new CompletableFuture<>();
    private final List<ServiceRegistration<?>> registrations = new ArrayList<>();
    private final @Nullable Node node;
    private boolean stopped;

    @Activate
    public CoreComponent(BundleContext bundleContext, Map<String, Object> configuration) {
        this.bundleContext = bundleContext;
        this.configuration = configuration;
        Node made = null;
        try {
            made = new Node(new Settings(configuration), commands);
        } catch (IllegalArgumentException e) {
            fail(ErrorCode.INVALID_ARGUMENT, e);
        } catch (IOException e) {
            fail(ErrorCode.NO_RESOURCES, e);
        }
        node = made;
    }

    @Activate
    synchronized void activate() {
        registrations.add(bundleContext.registerService(
                CompletionStage.class,
                joined.minimalCompletionStage(),
                FrameworkUtil.asDictionary(Map.of("yonder.join", "true"))));
        if (node != null) {
            Node joining = node;
            registrations.add(bundleContext.registerService(Monitor.class, joining, null));
            Thread.ofPlatform().daemon().name("yonder-join").start(() -> join(joining));
        }
    }

    private void join(Node joining) {
        try {
            publish(new Leases(joining.join(), models, joining));
        } catch (SocketTimeoutException e) {
            fail(ErrorCode.TIMEOUT, e);
        } catch (ProtocolException e) {
            fail(ErrorCode.PROTOCOL_ERROR, e);
        } catch (IOException | RuntimeException e) {
            fail(ErrorCode.PEER_FAILED, e);
        }
    }

    private synchronized void publish(Leases leases) {
        if (!stopped) {
            registrations.add(bundleContext.registerService(Yonder.class, leases, null));
            joined.complete(true);
        }
    }

    private void fail(ErrorCode code, Exception cause) {
        String text = "cannot join the job: " + cause.getMessage();
        // A plain program gets the exception; a container has only its log.
        if (!String.valueOf(configuration.get(Settings.JOB_LEAVE_ON_CLOSE)).equals("true")) {
            LOG.error(text);
        }
        joined.completeExceptionally(new YonderException(code, text));
    }

    @Deactivate
    void deactivate() {
        synchronized (this) {
            stopped = true;
        }
        registrations.reversed().forEach(Leases::unregister);
        joined.completeExceptionally(
                new YonderException(ErrorCode.CLOSED, "the core stopped before the job had joined"));
        if (node != null) {
            node.stop();
        }
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addTransport(Transport transport, Map<String, Object> properties) {
        addBackend(transport, properties);
    }

    void removeTransport(Transport transport) {
        removeBackend(transport);
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addJobBackend(JobBackend<?> backend, Map<String, Object> properties) {
        addBackend(backend, properties);
    }

    void removeJobBackend(JobBackend<?> backend) {
        removeBackend(backend);
    }

    private void addBackend(Backend backend, Map<String, Object> properties) {
        if (node != null) {
            node.backends.add(
                    backend,
                    properties.get(org.osgi.framework.Constants.SERVICE_BUNDLEID) instanceof Long id ? id : -1);
        }
    }

    private void removeBackend(Backend backend) {
        if (node != null) {
            node.backends.remove(backend);
        }
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addModel(Model model) {
        models.add(model);
    }

    void removeModel(Model model) {
        models.remove(model);
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addCommand(ControlCommand command) {
        commands.put(command.name(), command);
    }

    void removeCommand(ControlCommand command) {
        commands.remove(command.name(), command);
    }
}
