package dev.yonder.core.runtime;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.OnDemand;
import dev.yonder.core.backend.BackendOrigin;
import dev.yonder.core.wireup.AllgatherWireup;
import dev.yonder.core.wireup.Newcomer;
import dev.yonder.core.wireup.RootWireup;
import dev.yonder.core.wireup.Wireup;
import dev.yonder.counters.Counters;
import dev.yonder.internal.Model;
import dev.yonder.linux.Syscalls;
import dev.yonder.settings.Settings;
import dev.yonder.spi.Backend;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.FrameworkUtil;
import org.osgi.framework.ServiceReference;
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

/** The core as Declarative Services sees it. Joining has a thread of its own, so activation never waits for other ranks. In a container it keeps trying to join, and joins again as a newcomer when its rank is out of the job. */
@Component(
        service = {},
        immediate = true,
        configurationPid = Settings.PID,
        configurationPolicy = ConfigurationPolicy.REQUIRE)
public final class CoreComponent {
    private static final Logger LOG = LoggerFactory.getLogger(CoreComponent.class);
    private static final String DEPLOY_DIR = "deploy.dir";
    private static final long RETRY_NS = 1_000_000_000;

    /** The failures to join that may pass by themselves. */
    private static final Set<ErrorCode> PASSING =
            Set.of(ErrorCode.TIMEOUT, ErrorCode.IN_USE, ErrorCode.PEER_FAILED, ErrorCode.NO_QUORUM);

    private final BundleContext bundleContext;
    private final Bundle framework;
    private final Map<String, Object> configuration;
    private final @Nullable OnDemand onDemand;
    private final @Nullable JobKey givenKey;
    private final Models models;
    private final Map<String, ControlCommand> commands = new ConcurrentHashMap<>();
    private final CompletableFuture<Boolean> joined = new CompletableFuture<>();
    private final List<ServiceRegistration<?>> rankServices = new ArrayList<>();
    private final Map<String, CompletableFuture<Bootstrap>> bootstraps = new ConcurrentHashMap<>();
    private final Thread joiner =
            Thread.ofPlatform().daemon().name("yonder-join").unstarted(this::run);

    /** The backends, with their bundles. Its lock also guards a rank's arrival. */
    private final Map<Backend, BackendOrigin> backends = new LinkedHashMap<>();

    private volatile @Nullable Rank rank;

    /** Those of a container's rank that has joined. Guarded by this. */
    private @Nullable Leases inContainer;

    private @Nullable ServiceRegistration<?> joinService;
    private volatile boolean stopped;

    @Activate
    public CoreComponent(
            BundleContext bundleContext,
            Map<String, Object> configuration,
            @Reference(cardinality = ReferenceCardinality.OPTIONAL) @Nullable OnDemand onDemand,
            @Reference(cardinality = ReferenceCardinality.OPTIONAL) @Nullable JobKey givenKey) {
        this.givenKey = givenKey;
        this.bundleContext = bundleContext;
        framework = bundleContext.getBundle(Constants.SYSTEM_BUNDLE_LOCATION);
        this.configuration = configuration;
        this.onDemand = onDemand;
        models = new Models(onDemand == null ? _ -> {} : onDemand::startModel);
    }

    @Activate
    synchronized void activate() {
        joinService = bundleContext.registerService(
                CompletionStage.class,
                joined.minimalCompletionStage(),
                FrameworkUtil.asDictionary(Map.of("yonder.join", "true")));
        joiner.start();
    }

    private void run() {
        while (!stopped && runRank()) {
            stopRank();
        }
    }

    /** Runs one member, and says whether another should follow it. */
    private boolean runRank() {
        ErrorCode otherwise = ErrorCode.NO_RESOURCES;
        boolean mayReturn = false;
        try {
            JvmCheck.run();
            Settings settings = new Settings(configuration);
            mayReturn = onDemand == null && settings.bootstrap().isEmpty();
            Rank joining = makeRank(openWireup(settings));
            // The launcher starts its transports before the core. A container or a deploy folder may bring one later.
            boolean transportsMayCome = onDemand == null
                    || !joining.settings.get(DEPLOY_DIR).orElse("").isEmpty();
            otherwise = ErrorCode.PEER_FAILED;
            publish(new Leases(joining, joining.join(transportsMayCome), models));
            return mayReturn && awaitOut(joining);
        } catch (Newcomer.NotWelcomedException e) {
            LOG.info("this rank returns to the root as another member: {}", e.getMessage());
            return true;
        } catch (IOException | RuntimeException e) {
            ErrorCode code =
                    switch (e) {
                        case YonderException refusal -> refusal.code();
                        case IllegalArgumentException _ -> ErrorCode.INVALID_ARGUMENT;
                        case SocketTimeoutException _ -> ErrorCode.TIMEOUT;
                        case ProtocolException _ -> ErrorCode.PROTOCOL_ERROR;
                        default -> otherwise;
                    };
            if (!mayReturn || stopped || !PASSING.contains(code)) {
                fail(code, e);
                return false;
            }
            LOG.warn("cannot join the job yet, and tries again: {}", e.getMessage());
            LockSupport.parkNanos(RETRY_NS);
            return true;
        } catch (Error e) {
            fail(ErrorCode.NO_RESOURCES, e);
            throw e;
        }
    }

    /** Returns false if the core stops first. */
    private static boolean awaitOut(Rank running) {
        CountDownLatch out = new CountDownLatch(1);
        running.whenOut(out::countDown);
        try {
            out.await();
            LOG.warn("the core restarts, to join the job again as a newcomer");
            return true;
        } catch (InterruptedException _) {
            return false;
        }
    }

    /** Withdraws the rank's services, which closes their leases, and stops it. */
    private void stopRank() {
        List<ServiceRegistration<?>> registered;
        Leases leases;
        synchronized (this) {
            leases = inContainer;
            inContainer = null;
            registered = List.copyOf(rankServices);
            rankServices.clear();
        }
        if (leases != null) {
            leases.stopping.beginWithdrawal();
            if (isFrameworkStopping()) {
                leases.stopping.stopAll();
            }
        }
        registered.reversed().forEach(Leases::unregister);
        if (leases != null) {
            leases.rank.flushBeforeStop();
        }
        Rank running = rank;
        if (running != null) {
            running.stop();
        }
        synchronized (backends) {
            rank = Objects.equals(rank, running) ? null : rank;
        }
    }

    private Wireup openWireup(Settings settings) throws IOException {
        Optional<String> unsupported = Syscalls.unsupportedReason();
        if (unsupported.isPresent()) {
            throw new IOException(unsupported.get());
        }
        if (settings.bootstrap().isEmpty()) {
            return new RootWireup(settings, givenKey);
        }
        String name = settings.bootstrap().get();
        try {
            // A container starts its bundles in any order.
            return AllgatherWireup.open(
                    settings, bootstrap(name).get(settings.grace().toMillis(), TimeUnit.MILLISECONDS));
        } catch (TimeoutException | ExecutionException | InterruptedException _) {
            throw new YonderException(
                    ErrorCode.NO_BACKEND,
                    Settings.JOB_BOOTSTRAP + " is '" + name + "', which no active bundle provides");
        }
    }

    private CompletableFuture<Bootstrap> bootstrap(String name) {
        return bootstraps.computeIfAbsent(name, _ -> new CompletableFuture<>());
    }

    private Rank makeRank(Wireup wireup) throws IOException {
        try {
            return adopt(new Rank(wireup, this::command));
        } catch (IOException e) {
            wireup.withdraw(String.valueOf(e.getMessage()));
            throw e;
        }
    }

    private Optional<ControlCommand> command(String name) {
        if (onDemand != null && !commands.containsKey(name)) {
            onDemand.startAll();
        }
        return Optional.ofNullable(commands.get(name));
    }

    private synchronized Rank adopt(Rank made) throws IOException {
        if (stopped) {
            made.stop();
            throw new IOException("the core has stopped");
        }
        synchronized (backends) {
            backends.forEach(made.backends::add);
            rank = made;
        }
        rankServices.add(bundleContext.registerService(Monitor.class, made, null));
        Map<String, Object> properties = new HashMap<>(Map.of(Settings.PID, made.settings));
        made.settings
                .get(Settings.METRICS_LISTEN)
                .ifPresent(address -> properties.put(Settings.METRICS_LISTEN, address));
        rankServices.add(bundleContext.registerService(
                Counters.class, made.engine.counters(), FrameworkUtil.asDictionary(properties)));
        return made;
    }

    private synchronized void publish(Leases leases) {
        if (!stopped) {
            // Under the launcher, a bundle that stops is a program that ends, and waits for its peers as any other
            // does.
            if (onDemand == null) {
                inContainer = leases;
                leases.stopping.watch();
            }
            rankServices.add(bundleContext.registerService(Yonder.class, leases, null));
            joined.complete(true);
        }
    }

    private void fail(ErrorCode code, Throwable cause) {
        String text = "cannot join the job: " + cause.getMessage();
        if (stopped) {
            return;
        }
        // A plain program gets the exception; a container has only its log.
        if (!String.valueOf(configuration.get(Settings.JOB_LEAVE_ON_CLOSE)).equals("true")) {
            LOG.error(text);
        }
        joined.completeExceptionally(new YonderException(
                code,
                text,
                cause instanceof YonderException refusal ? refusal.peer().orElse(-1) : -1));
    }

    @Deactivate
    void deactivate() {
        synchronized (this) {
            stopped = true;
        }
        joined.completeExceptionally(
                new YonderException(ErrorCode.CLOSED, "the core stopped before the job had joined"));
        joiner.interrupt();
        stopRank();
        Optional.ofNullable(joinService).ifPresent(Leases::unregister);
    }

    private boolean isFrameworkStopping() {
        return framework.getState() == Bundle.STOPPING;
    }

    /** A framework stops its bundles in any order. The applications and the rank stop before the first thing that they need. */
    private void stopIfFrameworkDoes() {
        if (onDemand == null && !stopped && isFrameworkStopping()) {
            deactivate();
        }
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addTransport(Transport transport, ServiceReference<Transport> reference) {
        addBackend(transport, reference);
    }

    void removeTransport(Transport transport) {
        removeBackend(transport);
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addJobBackend(JobBackend<?> backend, ServiceReference<?> reference) {
        addBackend(backend, reference);
    }

    void removeJobBackend(JobBackend<?> backend) {
        removeBackend(backend);
    }

    private void addBackend(Backend backend, ServiceReference<?> reference) {
        Bundle bundle = reference.getBundle();
        if (bundle == null) {
            // It has been unregistered already.
            return;
        }
        BackendOrigin origin = BackendOrigin.of(bundle);
        Rank running;
        synchronized (backends) {
            running = rank;
            backends.put(backend, origin);
        }
        if (running != null) {
            running.backends.add(backend, origin);
        }
    }

    private void removeBackend(Backend backend) {
        stopIfFrameworkDoes();
        Rank running;
        synchronized (backends) {
            running = rank;
            backends.remove(backend);
        }
        if (running != null) {
            running.backends.remove(backend);
        }
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addBootstrap(Bootstrap bootstrap) {
        bootstrap(bootstrap.name()).complete(bootstrap);
    }

    void removeBootstrap(Bootstrap bootstrap) {
        bootstraps.remove(bootstrap.name());
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addModel(Model model) {
        models.add(model);
    }

    void removeModel(Model model) {
        stopIfFrameworkDoes();
        models.remove(model);
    }

    @Reference(cardinality = ReferenceCardinality.MULTIPLE, policy = ReferencePolicy.DYNAMIC)
    void addCommand(ControlCommand command, Map<String, Object> properties) {
        commands.put(String.valueOf(properties.get(ControlCommand.NAME)), command);
    }

    void removeCommand(ControlCommand command) {
        commands.values().remove(command);
    }
}
