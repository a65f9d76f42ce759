package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import dev.yonder.control.management.Monitor.RouteState;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.osgi.framework.Bundle;
import org.osgi.service.component.runtime.ServiceComponentRuntime;
import org.osgi.service.component.runtime.dto.ComponentDescriptionDTO;

/** Checks that a bundle serves. Made before the bundle starts, and used once after. */
final class StartCheck {
    /** How long a problem is tolerated: a bundle may register from its own thread, and a peer may be in mid-swap. */
    private static final Duration RETRY_PERIOD = Duration.ofSeconds(2);

    private static final String CAUSE = "\nCaused by: ";

    private final Monitor monitor;
    private final ServiceComponentRuntime components;
    private final Bundle bundle;
    private final List<RouteState> working;
    private final List<BackendState> unusable;

    StartCheck(Monitor monitor, ServiceComponentRuntime components, Bundle bundle) {
        this.monitor = monitor;
        this.components = components;
        this.bundle = bundle;
        working = monitor.routes().stream()
                .filter(route -> route.current() && route.state().equals("up"))
                .toList();
        unusable = monitor.backends().stream()
                .filter(backend -> !backend.problem().isEmpty() && backend.bundleId() != bundle.getBundleId())
                .toList();
    }

    /** Throws the reason why the bundle does not serve. */
    void check() throws IOException {
        List<String> kernels = Bundles.kernels(bundle);
        refuseIf(
                "lacks its kernel ",
                kernels.stream()
                        .filter(kernel -> bundle.getEntry(kernel.replace('.', '/') + ".class") == null)
                        .findFirst());
        if (kernels.isEmpty() && backends().isEmpty()) {
            refuseIf("failed to start: ", componentFailure());
            refuseIf(
                    "started, but ",
                    ifPersistent(() -> Optional.of("registered no backend")
                            .filter(_ -> backends().isEmpty())));
        }
        refuseIf(
                "cannot run here: ",
                backends().stream()
                        .filter(backend -> !backend.problem().isEmpty() && !wasAlreadyUnusable(backend))
                        .map(BackendState::problem)
                        .findFirst());
        // Checks twice, because a peer's own swap hides a failure until the route has been tried again.
        refuseIf(
                "cannot carry what the old version did: ",
                ifPersistent(() -> brokenRoute().or(this::brokenRoute)));
    }

    /** An update need not run where the old version could not, as on a rank without the hardware. */
    private boolean wasAlreadyUnusable(BackendState backend) {
        return unusable.stream()
                .anyMatch(old -> old.kind().equals(backend.kind()) && old.name().equals(backend.name()));
    }

    private void refuseIf(String what, Optional<String> reason) throws IOException {
        if (reason.isPresent()) {
            throw new IOException(Bundles.name(bundle) + " " + what + reason.get());
        }
    }

    private static Optional<String> ifPersistent(Supplier<Optional<String>> problem) {
        long startNs = System.nanoTime();
        Optional<String> latest = problem.get();
        for (; latest.isPresent() && System.nanoTime() - startNs < RETRY_PERIOD.toNanos(); latest = problem.get()) {
            LockSupport.parkNanos(2_000_000);
        }
        return latest;
    }

    private List<BackendState> backends() {
        return monitor.backends().stream()
                .filter(backend -> backend.bundleId() == bundle.getBundleId())
                .toList();
    }

    /** Waits for the routes that were on a transport of this bundle's name, and finds one that has lost it. */
    private Optional<String> brokenRoute() {
        List<String> names = backends().stream().map(BackendState::name).toList();
        List<RouteState> inherited =
                working.stream().filter(was -> names.contains(was.transport())).toList();
        if (!inherited.isEmpty() && !monitor.awaitSettled()) {
            return Optional.of("the routes had not moved within core.timeout");
        }
        return monitor.routes().stream()
                .filter(now -> !now.state().equals("failed"))
                .filter(now -> inherited.stream()
                        .anyMatch(was -> was.peer() == now.peer() && now.why().contains(was.transport() + " failed: ")))
                .map(RouteState::why)
                .findFirst();
    }

    private Optional<String> componentFailure() {
        return components.getComponentDescriptionDTOs(bundle).stream()
                .flatMap(description -> failureOf(description).stream())
                .findFirst();
    }

    private Optional<String> failureOf(ComponentDescriptionDTO component) {
        try {
            // Declarative Services only logs a class that does not load.
            bundle.loadClass(component.implementationClass);
        } catch (ClassNotFoundException | LinkageError e) {
            return Optional.of(e.toString().replaceAll(" not found by .*|\\R.*", ""));
        }
        return components.getComponentConfigurationDTOs(component).stream()
                .filter(configuration -> configuration.failure != null)
                .flatMap(configuration -> rootCause(configuration.failure).lines())
                .findFirst();
    }

    private static String rootCause(String stackTrace) {
        int cause = stackTrace.lastIndexOf(CAUSE);
        return cause < 0 ? stackTrace : stackTrace.substring(cause + CAUSE.length());
    }
}
