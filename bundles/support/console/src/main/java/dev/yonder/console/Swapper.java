package dev.yonder.console;

import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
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
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Changes this rank's backends, one change at a time. Each returns once the routes have moved. A refusal is an {@link
 * IOException} with the reason, and leaves the bundles as they were.
 */
@Component(service = Swapper.class)
public final class Swapper {
    private static final Logger LOG = LoggerFactory.getLogger(Swapper.class);
    private static final String INVALID = "the jar is corrupt or not a valid bundle";
    private static final Duration START_LIMIT = Duration.ofSeconds(30);

    private final BundleContext context;
    private final Monitor monitor;
    private final ServiceComponentRuntime components;
    private final FrameworkWiring wiring;
    private final RemovalCheck removal;
    private final Libraries libraries;
    private final PreviousVersions previous;
    private final ServiceRegistration<CollisionHook> collisionHook;

    @Activate
    public Swapper(BundleContext context, @Reference Monitor monitor, @Reference ServiceComponentRuntime components) {
        this.context = context;
        this.monitor = monitor;
        this.components = components;
        removal = new RemovalCheck(context, monitor);
        wiring = context.getBundle(Constants.SYSTEM_BUNDLE_LOCATION).adapt(FrameworkWiring.class);
        libraries = new Libraries(context, wiring);
        previous = new PreviousVersions(context);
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

    /** Stops every bundle of the name, the one that serves last. Returns the warnings. */
    synchronized List<String> stop(String name, boolean force) throws IOException {
        List<Bundle> stopped = new ArrayList<>();
        List<String> warnings = new ArrayList<>();
        for (Bundle bundle : Bundles.backends(context, name)) {
            try {
                checkRemovable(bundle, force);
            } catch (IOException e) {
                stopped.forEach(earlier -> undo(earlier::start));
                throw e;
            }
            if (bundle.getState() == Bundle.ACTIVE) {
                stopped.add(bundle);
            }
            warnings.addAll(stop(bundle));
        }
        settle();
        return warnings;
    }

    private List<String> stop(Bundle bundle) throws IOException {
        List<BackendState> lost = removal.backendsWithoutSuccessor(bundle);
        List<String> warnings = removal.warnings(lost);
        try {
            bundle.stop();
        } catch (BundleException e) {
            throw refusal(Bundles.name(bundle) + " stopped with an error", e);
        } finally {
            removal.announceRemoval(lost);
        }
        LOG.info("{} has stopped {}", monitor.name(), Bundles.describe(bundle));
        return warnings;
    }

    /** Starts every bundle of the name, the highest version first. */
    synchronized void start(String name) throws IOException {
        for (Bundle bundle : Bundles.backends(context, name).reversed()) {
            boolean wasActive = bundle.getState() == Bundle.ACTIVE;
            startAndCheck(bundle, () -> {
                if (!wasActive) {
                    bundle.stop();
                }
            });
            LOG.info("{} has started {}", monitor.name(), Bundles.describe(bundle));
        }
        settle();
    }

    /** Returns the new bundle's id. */
    synchronized long install(BackendJar jar) throws IOException {
        Bundle added = jar.isLibrary() ? installLibrary(jar) : installBackend(jar);
        LOG.info("{} has installed {}", monitor.name(), Bundles.describe(added));
        settle();
        return added.getBundleId();
    }

    private Bundle installLibrary(BackendJar jar) throws IOException {
        try {
            return libraries.install(jar);
        } catch (BundleException e) {
            throw refusal(INVALID, e);
        }
    }

    private Bundle installBackend(BackendJar jar) throws IOException {
        if (!Bundles.named(context, jar.symbolicName()).isEmpty()) {
            throw new IOException(Bundles.shortName(jar.symbolicName()) + " is installed already; use update");
        }
        Bundle added = add(jar);
        startAndCheck(added, () -> remove(added));
        return added;
    }

    /**
     * Updates the highest version of the name. Without a jar, the backend is replaced with its own code in a new class loader.
     *
     * @param force whether a plugin's clients may be cut off
     */
    synchronized void update(String name, @Nullable BackendJar jar, boolean force) throws IOException {
        if (jar != null && jar.isLibrary()) {
            throw new IOException("the jar holds the library " + jar.symbolicName()
                    + ", which is not a backend; install it beside its old version, and then update what uses it");
        }
        Bundle old = Bundles.backends(context, name).getLast();
        if (jar == null) {
            retire(old, startSuccessor(old, BackendJar.copyOf(old), force), "updated");
            return;
        }
        previous.prepare(old);
        Bundle added = startSuccessor(old, jar, force);
        try {
            previous.commit(old, added, jar);
        } finally {
            retire(old, added, "updated");
        }
    }

    /** Goes back to the jar from before the last update that had one. */
    synchronized void rollBack(String name, boolean force) throws IOException {
        Bundle current = Bundles.backends(context, name).getLast();
        Bundle added = startSuccessor(current, previous.previousOf(current), force);
        try {
            previous.forget(added);
        } finally {
            retire(current, added, "rolled back");
        }
    }

    synchronized Optional<PreviousVersions.Update> lastUpdate(String name) throws IOException {
        return previous.lastUpdate(Bundles.backends(context, name).getLast());
    }

    /** Starts the new bundle beside the old one. The successor of a stopped bundle is resolved, and stays stopped. */
    private Bundle startSuccessor(Bundle old, BackendJar jar, boolean force) throws IOException {
        String name = Bundles.name(old);
        if (!jar.symbolicName().equals(old.getSymbolicName())) {
            throw new IOException("the jar holds " + Bundles.shortName(jar.symbolicName()) + ", not " + name);
        }
        Bundle added = add(jar);
        if (!force) {
            checkOrRemove(added, () -> removal.checkClients(old, added));
        }
        if (old.getState() == Bundle.ACTIVE || !wiring.resolveBundles(List.of(added))) {
            // Only a start reports why a bundle does not resolve.
            startAndCheck(added, () -> remove(added));
        }
        checkOrRemove(added, () -> {
            removal.checkHeldState(old, "the jar has no backend that can take that over");
            removal.checkFallback(old, id -> id == added.getBundleId(), name + " stays");
        });
        return added;
    }

    private interface Check {
        void run() throws IOException;
    }

    private void checkOrRemove(Bundle added, Check check) throws IOException {
        try {
            check.run();
        } catch (IOException e) {
            undo(() -> remove(added));
            throw e;
        }
    }

    /** Updates the backend that the jar holds, or installs the jar. Returns the name by which to uninstall it. */
    synchronized String deploy(BackendJar jar) throws IOException {
        if (jar.isLibrary()) {
            return "" + install(jar);
        } else if (Bundles.named(context, jar.symbolicName()).isEmpty()) {
            install(jar);
        } else {
            update(jar.symbolicName(), jar, false);
        }
        return jar.symbolicName();
    }

    /** Returns the warnings. */
    synchronized List<String> uninstall(String name, boolean force) throws IOException {
        List<Bundle> found = Bundles.find(context, name);
        boolean isLibrary = !found.isEmpty() && Bundles.isLibrary(found.getFirst());
        Bundle bundle = Bundles.only(isLibrary ? found : Bundles.backends(context, name), name);
        if (isLibrary) {
            Libraries.checkUnused(bundle);
        } else {
            checkRemovable(bundle, force);
        }
        List<String> warnings = removal.warnings(removal.backendsWithoutSuccessor(bundle));
        retire(bundle);
        LOG.info("{} has uninstalled {}", monitor.name(), Bundles.describe(bundle));
        if (Bundles.named(context, Bundles.symbolicName(bundle)).isEmpty()) {
            previous.forget(bundle);
        }
        settle();
        return warnings;
    }

    private void checkRemovable(Bundle bundle, boolean force) throws IOException {
        if (!force) {
            removal.checkHeldState(bundle, "with --force, later calls on that state fail with BACKEND_GONE");
            removal.checkFallback(
                    bundle,
                    id -> id != bundle.getBundleId(),
                    "with --force, operations wait core.grace for a transport that works");
        }
    }

    /** Waits until the routes have moved. Any thread may call it, even during a change. */
    void settle() throws IOException {
        if (!monitor.awaitSettled()) {
            throw new IOException(
                    "the change was made, but some routes had not moved within core.timeout; see 'routes'");
        }
    }

    private Bundle add(BackendJar jar) throws IOException {
        String location = CtlRequest.LOCATION_PREFIX + jar.symbolicName() + "/" + UUID.randomUUID();
        Bundle added;
        try {
            added = context.installBundle(location, new ByteArrayInputStream(jar.bytes()));
        } catch (BundleException e) {
            throw refusal(INVALID, e);
        }
        libraries.resolve();
        // A bundle of kernels may hold their host's code too. A start says why a bundle does not resolve.
        if (Bundles.kernels(added).isEmpty() && wiring.resolveBundles(List.of(added))) {
            checkOrRemove(added, () -> MissingClasses.check(added));
        }
        return added;
    }

    private void retire(Bundle old, Bundle successor, String verb) throws IOException {
        retire(old);
        LOG.info("{} has {} {} to {}", monitor.name(), verb, Bundles.describe(old), Bundles.describe(successor));
        settle();
    }

    private void retire(Bundle bundle) throws IOException {
        List<BackendState> lost = removal.backendsWithoutSuccessor(bundle);
        try {
            remove(bundle);
            removal.announceRemoval(lost);
        } catch (BundleException e) {
            throw refusal("cannot uninstall " + Bundles.name(bundle), e);
        }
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
            LOG.warn("cannot take back a refused bundle: {}", e.toString());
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
