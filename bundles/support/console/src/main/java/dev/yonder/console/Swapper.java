package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.ServiceRegistration;
import org.osgi.framework.hooks.bundle.CollisionHook;
import org.osgi.framework.wiring.FrameworkWiring;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.osgi.service.component.runtime.ServiceComponentRuntime;
import org.slf4j.LoggerFactory;

/**
 * Changes this rank's backends, one change at a time. Each returns once the routes have moved. A refusal is an {@link
 * IOException} with the reason, and leaves the bundles as they were.
 */
@Component(service = Swapper.class)
public final class Swapper {
    private static final Duration START_LIMIT = Duration.ofSeconds(30);

    private final BundleContext context;
    private final Monitor monitor;
    private final ServiceComponentRuntime components;
    private final FrameworkWiring wiring;
    private final RemovalCheck removal;
    private final ServiceRegistration<CollisionHook> collisionHook;

    @Activate
    public Swapper(BundleContext context, @Reference Monitor monitor, @Reference ServiceComponentRuntime components) {
        this.context = context;
        this.monitor = monitor;
        this.components = components;
        removal = new RemovalCheck(context, monitor);
        wiring = context.getBundle(Constants.SYSTEM_BUNDLE_LOCATION).adapt(FrameworkWiring.class);
        collisionHook = context.registerService(CollisionHook.class, this::allowDuplicates, null);
    }

    @Deactivate
    void deactivate() {
        collisionHook.unregister();
    }

    /** Lets an update be installed beside an old bundle of the same name and version. */
    private void allowDuplicates(int operation, Bundle installer, Collection<Bundle> collisions) {
        if (operation == CollisionHook.INSTALLING && installer.equals(context.getBundle())) {
            collisions.clear();
        }
    }

    synchronized void stop(String name, boolean force) throws IOException {
        Bundle bundle = removable(name, force);
        List<BackendState> lost = removal.backendsWithoutSuccessor(bundle);
        try {
            bundle.stop();
        } catch (BundleException e) {
            throw refusal(name + " stopped with an error", e);
        } finally {
            removal.announceRemoval(lost);
        }
        settle();
    }

    synchronized void start(String name) throws IOException {
        Bundle bundle = Bundles.backend(context, name);
        boolean wasActive = bundle.getState() == Bundle.ACTIVE;
        startAndCheck(bundle, () -> {
            if (!wasActive) {
                bundle.stop();
            }
        });
        settle();
    }

    synchronized void install(BackendJar jar) throws IOException {
        if (!Bundles.named(context, jar.symbolicName()).isEmpty()) {
            throw new IOException(Bundles.shortName(jar.symbolicName()) + " is installed already; use update");
        }
        Bundle added = add(jar);
        startAndCheck(added, () -> remove(added));
        settle();
    }

    /**
     * Starts the new bundle before it removes the old one. The successor of a stopped bundle is resolved, and stays
     * stopped. Without a jar, the backend is replaced with its own code in a new class loader.
     */
    synchronized void update(String name, @Nullable BackendJar replacement) throws IOException {
        Bundle old = Bundles.backend(context, name);
        BackendJar jar = replacement == null ? BackendJar.copyOf(old) : replacement;
        if (!jar.symbolicName().equals(old.getSymbolicName())) {
            throw new IOException("the jar holds " + Bundles.shortName(jar.symbolicName()) + ", not " + name);
        }
        Bundle added = add(jar);
        if (old.getState() == Bundle.ACTIVE || !wiring.resolveBundles(List.of(added))) {
            // Only a start reports why a bundle does not resolve.
            startAndCheck(added, () -> remove(added));
        }
        try {
            removal.checkHeldState(old, "the jar has no backend that can take that over");
            removal.checkFallback(old, id -> id == added.getBundleId(), name + " stays");
        } catch (IOException e) {
            undo(() -> remove(added));
            throw e;
        }
        retire(old);
    }

    /** Updates the backend that the jar holds, or installs it. */
    synchronized void deploy(BackendJar jar) throws IOException {
        if (Bundles.named(context, jar.symbolicName()).isEmpty()) {
            install(jar);
        } else {
            update(jar.symbolicName(), jar);
        }
    }

    synchronized void uninstall(String name, boolean force) throws IOException {
        retire(removable(name, force));
    }

    private Bundle removable(String name, boolean force) throws IOException {
        Bundle bundle = Bundles.backend(context, name);
        if (!force) {
            removal.checkHeldState(bundle, "with --force, later calls on that state fail with BACKEND_GONE");
            removal.checkFallback(
                    bundle,
                    id -> id != bundle.getBundleId(),
                    "with --force, operations wait core.grace for a transport that works");
        }
        return bundle;
    }

    /** Waits until the routes have moved. Any thread may call it, even during a change. */
    void settle() throws IOException {
        if (!monitor.awaitSettled()) {
            throw new IOException(
                    "the change was made, but some routes had not moved within core.timeout; see 'routes'");
        }
    }

    private Bundle add(BackendJar jar) throws IOException {
        String location = "yonder:" + jar.symbolicName() + "/" + UUID.randomUUID();
        Bundle added;
        try {
            added = context.installBundle(location, new ByteArrayInputStream(jar.bytes()));
        } catch (BundleException e) {
            throw refusal("the jar is corrupt or not a valid bundle", e);
        }
        try {
            // A bundle of kernels may hold their host's code too. A start says why a bundle does not resolve.
            if (Bundles.kernels(added).isEmpty() && wiring.resolveBundles(List.of(added))) {
                MissingClasses.check(added);
            }
            return added;
        } catch (IOException e) {
            undo(() -> remove(added));
            throw e;
        }
    }

    private void retire(Bundle bundle) throws IOException {
        List<BackendState> lost = removal.backendsWithoutSuccessor(bundle);
        try {
            remove(bundle);
            removal.announceRemoval(lost);
        } catch (BundleException e) {
            throw refusal("cannot uninstall " + Bundles.name(bundle), e);
        }
        settle();
    }

    /** Uninstalls, and refreshes if the framework still holds the class loader. */
    private void remove(Bundle bundle) throws BundleException {
        bundle.uninstall();
        if (wiring.getRemovalPendingBundles().contains(bundle)) {
            CompletableFuture<Boolean> refreshed = new CompletableFuture<>();
            wiring.refreshBundles(List.of(bundle), _ -> refreshed.complete(true));
            var _ = refreshed.completeOnTimeout(false, START_LIMIT.toSeconds(), TimeUnit.SECONDS);
            if (!refreshed.join()) {
                throw new BundleException("the framework did not refresh it within " + START_LIMIT.toSeconds() + " s");
            }
        }
    }

    private interface Undo {
        void run() throws BundleException;
    }

    /** The bundle's code runs on another thread, so that code that hangs does not block all later changes. */
    private void startAndCheck(Bundle bundle, Undo undo) throws IOException {
        String name = Bundles.name(bundle);
        StartCheck startCheck = new StartCheck(monitor, components, bundle);
        FutureTask<Bundle> starting = new FutureTask<>(() -> {
            bundle.start();
            return bundle;
        });
        Thread.ofPlatform().daemon().name("yonder-start-" + name).start(starting);
        try {
            starting.get(START_LIMIT.toSeconds(), TimeUnit.SECONDS);
            startCheck.check();
        } catch (ExecutionException e) {
            undo(undo);
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            boolean unresolved =
                    cause instanceof BundleException failure && failure.getType() == BundleException.RESOLVE_ERROR;
            throw refusal(name + (unresolved ? " cannot be resolved" : " failed to start"), cause);
        } catch (IOException e) {
            undo(undo);
            // The routes go back to the old version.
            boolean _ = monitor.awaitSettled();
            throw e;
        } catch (TimeoutException | InterruptedException e) {
            starting.cancel(true);
            Thread.ofPlatform().daemon().name("yonder-undo-" + name).start(() -> undo(undo));
            throw new IOException(name + " did not finish starting within " + START_LIMIT.toSeconds() + " s", e);
        }
    }

    private static void undo(Undo undo) {
        try {
            undo.run();
        } catch (BundleException | IllegalStateException e) {
            LoggerFactory.getLogger(Swapper.class).warn("cannot take back a refused bundle: {}", e.toString());
        }
    }

    /** Has no cause, because a cause would keep the refused bundle's classes loaded. */
    private static IOException refusal(String what, Throwable failure) {
        Throwable root = failure;
        for (int depth = 0; root.getCause() != null && depth < 16; depth++) {
            root = root.getCause();
        }
        String text = root instanceof BundleException ? String.valueOf(root.getMessage()) : root.toString();
        // Felix says it twice, between bundle numbers that differ from rank to rank.
        return new IOException(what + ": "
                + text.replaceAll("\\s+", " ")
                        .replaceFirst(
                                "^Unable to resolve .*?missing requirement \\[.*?\\)] (.*?) Unresolved requirements.*",
                                "it needs $1"));
    }
}
