package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.OnDemand;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.felix.framework.Felix;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.FrameworkUtil;
import org.osgi.framework.InvalidSyntaxException;
import org.osgi.framework.ServiceReference;
import org.osgi.framework.launch.Framework;
import org.osgi.service.cm.ConfigurationAdmin;
import org.osgi.service.component.runtime.ServiceComponentRuntime;
import org.slf4j.LoggerFactory;

/** An embedded Felix that runs Yonder's bundles as one member. */
public final class Container implements AutoCloseable {
    private static final String DEPLOY_PID = "dev.yonder.deploy";
    private static final long STOP_TIMEOUT_MS = 60_000;

    private final LaunchSettings settings;
    private final Path scratch;
    private final Framework framework;

    /** Null if the program has an SLF4J provider. */
    private final @Nullable StderrLog log;

    private volatile @Nullable ShippedBundles bundles;

    private Container(LaunchSettings settings) throws IOException {
        this.settings = settings;
        if (StderrLog.programHasProvider()) {
            log = null;
            // While one thread initialises SLF4J, it gives other threads substitute loggers, and warns about them.
            var _ = LoggerFactory.getILoggerFactory();
        } else {
            log = new StderrLog(settings.core().memberName(), settings.logLevel());
        }
        scratch = Scratch.newFolder();
        try {
            Placement.mark(scratch, settings.isStandalone());
            framework = new Felix(FelixConfiguration.of(settings, scratch, log));
        } catch (IOException | RuntimeException e) {
            Scratch.delete(scratch);
            throw e;
        }
    }

    /** Starts all the bundles and waits until the rank has joined its job. Throws {@link YonderException} if it cannot. */
    public static Container join(LaunchSettings settings) {
        return join(settings, null, false);
    }

    /**
     * As {@link #join(LaunchSettings)}, but starts one shipped storage or DPU backend and no other of its kind. The other
     * models start on first use, and the settings choose the transports. The settings must name no deploy folder.
     */
    public static Container joinWith(LaunchSettings settings, String kind, String backend) {
        Container container = join(settings, null, true);
        try {
            Objects.requireNonNull(container.bundles).startAlone(kind, backend);
            return container;
        } catch (RuntimeException e) {
            container.close();
            throw e;
        }
    }

    /** As {@link #join(LaunchSettings)}. With {@code onDemand}, bundles start when the program first needs them. */
    static Container join(LaunchSettings settings, @Nullable CallerBootstrap caller, boolean onDemand) {
        Installation.requireJvmFlags();
        Container container;
        try {
            container = new Container(settings);
        } catch (IOException e) {
            throw failure(e);
        }
        try {
            CompletableFuture<?> joined =
                    ShippedBundles.onBootThread(() -> container.boot(onDemand)).toCompletableFuture();
            if (caller != null) {
                container.context().registerService(Bootstrap.class, caller, null);
                caller.serveUntil(joined);
            }
            joined.get();
            if (container.log != null) {
                container.log.rename(container.service(Monitor.class).name());
            }
            container.watchDeployFolder();
            return container;
        } catch (ExecutionException | InterruptedException | BundleException | RuntimeException e) {
            container.close();
            YonderException failure = failure(e);
            if (caller != null && failure.getCause() == null) {
                caller.thrown().ifPresent(failure::initCause);
                if (failure.code() == ErrorCode.INTERRUPTED) {
                    Thread.currentThread().interrupt();
                }
            }
            throw failure;
        }
    }

    private CompletionStage<?> boot(boolean onDemand) throws IOException, BundleException, InvalidSyntaxException {
        framework.start();
        ShippedBundles shipped = new ShippedBundles(context(), settings);
        bundles = shipped;
        if (log != null) {
            context().registerService(System.Logger.class, log, null);
            shipped.startSlf4j();
        }
        shipped.startConfigAdmin();
        configure();
        context().registerService(OnDemand.class, shipped, null);
        settings.key().ifPresent(key -> context().registerService(JobKey.class, key, null));
        // What the deploy folder holds may need any bundle.
        shipped.startCore(!onDemand || settings.deployDir().isPresent());
        ServiceReference<?>[] joining =
                context().getServiceReferences(CompletionStage.class.getName(), "(yonder.join=true)");
        if (joining == null) {
            throw new IOException("the core did not start: "
                    + shipped.find(ShippedBundles.CORE)
                            .flatMap(this::componentFailure)
                            .orElse("it gave no reason"));
        }
        return (CompletionStage<?>) context().getService(joining[0]);
    }

    private void configure() throws IOException {
        ConfigurationAdmin admin = service(ConfigurationAdmin.class);
        Map<String, Object> values = new HashMap<>(settings.values());
        values.put(Settings.JOB_LEAVE_ON_CLOSE, "true");
        admin.getConfiguration(Settings.PID, "?").update(FrameworkUtil.asDictionary(values));
        if (settings.deployDir().isPresent()) {
            admin.getConfiguration(DEPLOY_PID, "?").update(FrameworkUtil.asDictionary(Map.of()));
        }
    }

    private void watchDeployFolder() throws BundleException {
        Optional<Bundle> fileInstall = Objects.requireNonNull(bundles).find(ShippedBundles.FILE_INSTALL);
        if (fileInstall.isPresent()) {
            fileInstall.get().start();
        }
    }

    BundleContext context() {
        return framework.getBundleContext();
    }

    /** Returns a service that stays registered until the member stops. */
    public <T> T service(Class<T> type) {
        return context().getService(reference(type));
    }

    <T> ServiceReference<T> reference(Class<T> type) {
        ServiceReference<T> reference = context().getServiceReference(type);
        if (reference == null) {
            throw new YonderException(ErrorCode.CLOSED, "the service " + type.getName() + " has stopped");
        }
        return reference;
    }

    /** Returns the first line of what a component of this bundle threw when it was activated. */
    Optional<String> componentFailure(Bundle bundle) {
        ServiceComponentRuntime scr = service(ServiceComponentRuntime.class);
        return scr.getComponentDescriptionDTOs(bundle).stream()
                .flatMap(description -> scr.getComponentConfigurationDTOs(description).stream())
                .filter(configuration -> configuration.failure != null)
                .flatMap(configuration -> configuration.failure.lines())
                .findFirst();
    }

    private static YonderException failure(Exception thrown) {
        if (thrown instanceof InterruptedException) {
            Thread.currentThread().interrupt();
            return new YonderException(ErrorCode.INTERRUPTED, "interrupted while waiting for the other ranks to join");
        }
        Throwable cause = thrown instanceof ExecutionException || thrown instanceof CompletionException
                ? Objects.requireNonNullElse(thrown.getCause(), thrown)
                : thrown;
        if (cause instanceof YonderException refusal) {
            // A new exception, so that it has the caller's stack trace.
            return new YonderException(
                    refusal.code(),
                    String.valueOf(refusal.getMessage()),
                    refusal.peer().orElse(-1));
        }
        YonderException failure = new YonderException(ErrorCode.NO_RESOURCES, "Yonder cannot start: " + cause);
        failure.initCause(cause);
        return failure;
    }

    /** A stopped framework loads no class, so this prepares for threads that are still in the core or a service. */
    void loadClassesForLateCalls() {
        Stream.of(context().getBundles())
                .filter(bundle -> ShippedBundles.isCalledByPrograms(bundle.getLocation()))
                .forEach(BundleClasses::loadAll);
    }

    /** Stops the bundles and deletes their files. */
    @Override
    public void close() {
        boolean interrupted = Thread.interrupted();
        try {
            Optional.ofNullable(bundles).ifPresent(ShippedBundles::close);
            framework.stop();
            framework.waitForStop(STOP_TIMEOUT_MS);
        } catch (BundleException e) {
            throw failure(e);
        } catch (InterruptedException _) {
            interrupted = true;
        } finally {
            Scratch.delete(scratch);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
