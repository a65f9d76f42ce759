package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.Bootstrap;
import dev.yonder.control.Monitor;
import dev.yonder.control.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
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

/** An embedded Felix that runs Yonder's bundles as one rank. */
public final class Container implements AutoCloseable {
    private static final String CORE = "yonder-core";
    private static final String DEPLOY_PID = "dev.yonder.deploy";
    private static final long STOP_TIMEOUT_MS = 60_000;

    private final LaunchSettings settings;
    private final Path scratch;
    private final Framework framework;
    private final Map<String, Bundle> installed = new LinkedHashMap<>();

    private Container(LaunchSettings settings) throws IOException {
        this.settings = settings;
        scratch = Scratch.newFolder();
        framework = new Felix(FelixConfiguration.of(settings, scratch));
    }

    /** Starts the bundles and waits until the rank has joined its job. Throws {@link YonderException} if it cannot. */
    public static Container join(LaunchSettings settings) {
        return join(settings, null);
    }

    static Container join(LaunchSettings settings, @Nullable CallerBootstrap caller) {
        if (!Installation.hasJvmFlags()) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "start this program with 'yonder run', or add these flags to the java command: "
                            + String.join(" ", Installation.jvmFlags()));
        }
        StderrLogging.useUnlessProvided(settings);
        Container container;
        try {
            container = new Container(settings);
        } catch (IOException e) {
            throw failure(e);
        }
        try {
            CompletableFuture<?> joined = container.bootOnDaemonThread().toCompletableFuture();
            if (caller != null) {
                container.context().registerService(Bootstrap.class, caller, null);
                caller.serveUntil(joined);
            }
            joined.get();
            StderrLogging.noteRank(container.service(Monitor.class).rank());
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

    /** Threads inherit from their maker, so none of the framework's keeps the JVM alive. */
    private CompletionStage<?> bootOnDaemonThread() {
        CompletableFuture<CompletionStage<?>> booted = new CompletableFuture<>();
        Thread.ofPlatform().daemon().name("yonder-boot").start(() -> {
            try {
                booted.complete(boot());
            } catch (Exception | Error e) {
                booted.completeExceptionally(e);
            }
        });
        return booted.join();
    }

    private CompletionStage<?> boot() throws IOException, BundleException, InvalidSyntaxException {
        framework.start();
        Map<String, List<String>> platform = Features.platform();
        List<Bundle> configAdmin = install(platform.get("config"));
        List<String> artifacts = Features.yonder();
        install(artifacts);
        // The console starts the shell when somebody asks for one.
        install(platform.get("shell"));
        if (settings.deployDir().isPresent()) {
            install(platform.get("deployer"));
        }
        start(configAdmin);
        configure();
        // The core starts last, so that it joins with its backends and services in place.
        start(install(artifacts.stream()
                .filter(artifact -> !settings.leavesStopped(artifact))
                .sorted(Comparator.comparing(CORE::equals))
                .toList()));
        ServiceReference<?>[] joining =
                context().getServiceReferences(CompletionStage.class.getName(), "(yonder.join=true)");
        if (joining == null) {
            throw new IOException("the core did not start: "
                    + Optional.ofNullable(installed.get(CORE))
                            .flatMap(this::componentFailure)
                            .orElse("it gave no reason"));
        }
        return (CompletionStage<?>) context().getService(joining[0]);
    }

    /** Installs those that are neither installed nor on the class path, and returns their bundles. */
    private List<Bundle> install(@Nullable List<String> artifacts) throws IOException, BundleException {
        List<Bundle> bundles = new ArrayList<>();
        for (String artifact : Objects.requireNonNull(artifacts, "a feature of platform.xml")) {
            if (!SharedBundles.contains(artifact)) {
                Bundle bundle = installed.get(artifact);
                if (bundle == null) {
                    try (InputStream jar = Features.open(artifact)) {
                        bundle = context().installBundle("launcher:" + artifact, jar);
                    }
                    installed.put(artifact, bundle);
                }
                bundles.add(bundle);
            }
        }
        return bundles;
    }

    private static void start(List<Bundle> bundles) throws BundleException {
        for (Bundle bundle : bundles) {
            bundle.start();
        }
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
        Bundle fileInstall = installed.get("org.apache.felix.fileinstall");
        if (fileInstall != null) {
            fileInstall.start();
        }
        // A swap must be able to free these bundles.
        installed.clear();
    }

    BundleContext context() {
        return framework.getBundleContext();
    }

    /** Returns a service that is there for as long as the rank is. */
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
            // Made anew, for the caller's stack trace.
            return new YonderException(
                    refusal.code(),
                    String.valueOf(refusal.getMessage()),
                    refusal.peer().orElse(-1));
        }
        YonderException failure = new YonderException(ErrorCode.NO_RESOURCES, "Yonder cannot start: " + cause);
        failure.initCause(cause);
        return failure;
    }

    /** Stops the bundles and deletes their files. */
    @Override
    public void close() {
        boolean interrupted = Thread.interrupted();
        try {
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
