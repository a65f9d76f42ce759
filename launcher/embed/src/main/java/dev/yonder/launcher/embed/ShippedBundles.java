package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.management.OnDemand;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;

/**
 * Installs and starts the bundles that are packed in this jar. What joining and windows do not need waits for its first use,
 * since it would take a third of a rank's start. No bundle is kept here, so that a swap can free it. Thread-safe.
 */
final class ShippedBundles implements OnDemand {
    static final String CORE = "yonder-core";
    static final String FILE_INSTALL = "org.apache.felix.fileinstall";

    private static final String CONSOLE = "yonder-support-console";
    private static final String PROMETHEUS = "yonder-support-prometheus";
    private static final String PMIX = "yonder-support-pmix";
    private static final List<String> LATE_MODELS = List.of("handle", "offload", "storage", "dpu");

    private final BundleContext context;
    private final LaunchSettings settings;
    private final Map<String, List<String>> platform = Features.platform();
    /** Not started yet, in the order of the features. Guarded by this. */
    private final List<String> waiting = new ArrayList<>(Features.yonder());

    ShippedBundles(BundleContext context, LaunchSettings settings) throws IOException {
        this.context = context;
        this.settings = settings;
    }

    /** Runs a step that starts bundles. New threads inherit the daemon flag, so the framework does not keep the JVM alive. */
    static <T extends @Nullable Object> T onBootThread(Callable<T> step) {
        CompletableFuture<T> ended = new CompletableFuture<>();
        Thread thread = Thread.ofPlatform().daemon().name("yonder-boot").unstarted(() -> {
            try {
                ended.complete(step.call());
            } catch (Exception | Error e) {
                ended.completeExceptionally(e);
            }
        });
        // The caller's context class loader could be a plugin's.
        thread.setContextClassLoader(ShippedBundles.class.getClassLoader());
        thread.start();
        return ended.join();
    }

    /** Gives the bundles an SLF4J of their own. */
    void startSlf4j() throws IOException, BundleException {
        start(install(platformFeature("log")));
    }

    void startConfigAdmin() throws IOException, BundleException {
        start(install(platformFeature("config")));
    }

    /** Starts the core last, so that it joins with its backends in place. */
    synchronized void startCore(boolean withAllOthers) throws IOException, BundleException {
        List<Bundle> core = install(List.of(CORE));
        waiting.remove(CORE);
        if (settings.deployDir().isPresent()) {
            install(platformFeature("deployer"));
        }
        startWaiting(artifact -> withAllOthers || !canWait(artifact));
        start(core);
    }

    private boolean canWait(String artifact) {
        return artifact.equals(CONSOLE)
                || (artifact.equals(PROMETHEUS)
                        && settings.core().metricsAddress().isEmpty())
                || (artifact.equals(PMIX) && !settings.core().bootstrap().equals(Optional.of(Settings.BOOTSTRAP_PMIX)))
                || LATE_MODELS.stream().anyMatch(model -> belongsTo(model, artifact));
    }

    private static boolean belongsTo(String model, String artifact) {
        return artifact.equals("yonder-services-" + model) || artifact.startsWith(Features.backendPrefix(model));
    }

    @Override
    public void startModel(String model) {
        startLate(artifact -> belongsTo(model, artifact));
    }

    @Override
    public void startAll() {
        startLate(_ -> true);
    }

    /** Starts one backend. The others of its kind that are waiting never start. */
    void startAlone(String kind, String name) {
        String prefix = Features.backendPrefix(kind);
        synchronized (this) {
            waiting.removeIf(artifact -> artifact.startsWith(prefix) && !artifact.equals(prefix + name));
        }
        startLate(artifact -> artifact.startsWith(prefix));
    }

    private void startLate(Predicate<String> wanted) {
        try {
            List<String> _ = onBootThread(() -> startWaiting(wanted));
        } catch (CompletionException e) {
            throw new YonderException(ErrorCode.NO_RESOURCES, "cannot start a bundle: " + e.getCause());
        }
    }

    /** Starts backends before their services, and the console last. Returns their artifacts. */
    private synchronized List<String> startWaiting(Predicate<String> wanted) throws IOException, BundleException {
        List<String> artifacts = waiting.stream().filter(wanted).toList();
        install(artifacts);
        if (artifacts.contains(CONSOLE)) {
            // The console starts the shell on first use.
            install(platformFeature("shell"));
        }
        start(install(artifacts.stream()
                .filter(artifact -> !settings.leavesStopped(artifact))
                .sorted((one, other) -> startOrder(one) - startOrder(other))
                .toList()));
        waiting.removeAll(artifacts);
        return artifacts;
    }

    private static int startOrder(String artifact) {
        return artifact.equals(CONSOLE) ? 2 : artifact.startsWith("yonder-services-") ? 1 : 0;
    }

    /** Waits for a start that is under way, and allows no more. */
    synchronized void close() {
        waiting.clear();
    }

    static boolean isCalledByPrograms(String location) {
        return location.equals(locationOf(CORE)) || location.startsWith(locationOf("yonder-services-"));
    }

    Optional<Bundle> find(String artifact) {
        return Optional.ofNullable(context.getBundle(locationOf(artifact)));
    }

    /** Installs those that are neither installed nor on the class path, and returns their bundles. */
    private List<Bundle> install(List<String> artifacts) throws IOException, BundleException {
        List<Bundle> bundles = new ArrayList<>();
        for (String artifact : artifacts) {
            if (!FelixConfiguration.SHARED_BUNDLES.containsKey(artifact)) {
                Bundle bundle = context.getBundle(locationOf(artifact));
                if (bundle == null) {
                    try (InputStream jar = Features.open(artifact)) {
                        bundle = context.installBundle(locationOf(artifact), jar);
                    }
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

    private List<String> platformFeature(String name) {
        return Objects.requireNonNull(platform.get(name), name);
    }

    private static String locationOf(String artifact) {
        return "launcher:" + artifact;
    }
}
