package dev.yonder.console;

import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.spi.Backend;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.InvalidSyntaxException;
import org.osgi.framework.ServiceReference;

/** Finds what would be lost with a bundle: device state, or the last transport that works. */
final class RemovalCheck {
    private final BundleContext context;
    private final Monitor monitor;

    RemovalCheck(BundleContext context, Monitor monitor) {
        this.context = context;
        this.monitor = monitor;
    }

    /** Throws if a backend of the bundle holds state, and no other bundle has a working backend of its kind and name. */
    void checkHeldState(Bundle bundle, String advice) throws IOException {
        List<String> held = new ArrayList<>();
        for (BackendState backend : backendsWithoutSuccessor(bundle)) {
            held.addAll(query(
                    bundle.getRegisteredServices(),
                    service -> service instanceof Backend own && own.name().equals(backend.name())
                            ? own.heldState()
                            : Optional.empty()));
            held.addAll(query(deviceStateServices(), service -> ((DeviceState) service).heldOn(backend)));
        }
        if (!held.isEmpty()) {
            throw new IOException(Bundles.name(bundle) + " holds " + String.join(" and ", held) + "; " + advice);
        }
    }

    /** Returns the backends that would be permanently gone with the bundle. */
    List<BackendState> backendsWithoutSuccessor(Bundle bundle) {
        List<BackendState> all = monitor.backends();
        return all.stream()
                .filter(backend -> backend.bundleId() == bundle.getBundleId() && !hasSuccessor(backend, all))
                .toList();
    }

    /** Throws if the new bundle has another plugin or command version than the old, and the old one has clients. */
    void checkClients(Bundle old, Bundle added) throws IOException {
        Optional<PluginHeader> before = Bundles.plugin(old);
        Optional<PluginHeader> after = Bundles.plugin(added);
        if (before.isEmpty() || after.isEmpty() || before.equals(after)) {
            return;
        }
        List<String> clients = monitor.backends().stream()
                .filter(backend -> backend.bundleId() == old.getBundleId())
                .flatMap(backend -> clientsOf(backend).stream())
                .toList();
        if (!clients.isEmpty()) {
            throw new IOException("the jar has " + after.get() + ", which would cut off "
                    + String.join(" and ", clients) + " of " + before.get() + "; with --force, their commands fail");
        }
    }

    private List<String> clientsOf(BackendState backend) {
        return query(deviceStateServices(), service -> ((DeviceState) service).clientsOf(backend));
    }

    /** Returns a warning for each backend that is in use, and whose work no other could take. */
    List<String> warnings(List<BackendState> lost) {
        List<BackendState> all = lost.isEmpty() ? List.of() : monitor.backends();
        List<String> warnings = new ArrayList<>();
        for (BackendState backend : lost) {
            boolean isLast = all.stream()
                    .noneMatch(other -> other.bundleId() != backend.bundleId()
                            && other.kind().equals(backend.kind())
                            && other.problem().isEmpty());
            if (backend.kind().equals(Monitor.PLUGIN)) {
                clientsOf(backend)
                        .forEach(clients -> warnings.add("the plugin " + backend.name() + " had " + clients
                                + ", whose commands wait core.grace for another"));
            } else if (isLast && backend.role() == Monitor.Role.SERVING) {
                warnings.add(backend.name() + " was the last " + backend.kindName()
                        + " backend, and was in use; operations wait core.grace for another");
            }
        }
        return warnings;
    }

    void announceRemoval(List<BackendState> backends) {
        List<String> _ = query(deviceStateServices(), service -> {
            backends.forEach(((DeviceState) service)::removed);
            return Optional.empty();
        });
    }

    private static boolean hasSuccessor(BackendState backend, List<BackendState> all) {
        return all.stream()
                .anyMatch(other -> other.bundleId() != backend.bundleId()
                        && other.kind().equals(backend.kind())
                        && other.name().equals(backend.name())
                        && other.problem().isEmpty());
    }

    private ServiceReference<?> @Nullable [] deviceStateServices() {
        try {
            return context.getServiceReferences(DeviceState.class.getName(), null);
        } catch (InvalidSyntaxException e) {
            throw new AssertionError("there is no filter", e);
        }
    }

    private List<String> query(
            ServiceReference<?> @Nullable [] references, Function<Object, Optional<String>> describe) {
        List<String> answers = new ArrayList<>();
        for (ServiceReference<?> reference : references == null ? new ServiceReference<?>[0] : references) {
            Object service = context.getService(reference);
            if (service != null) {
                try {
                    describe.apply(service).ifPresent(answers::add);
                } catch (RuntimeException e) {
                    answers.add("state that it cannot describe (" + e + ")");
                } finally {
                    context.ungetService(reference);
                }
            }
        }
        return answers;
    }

    /**
     * Throws if the bundle has a transport that works and has no successor, and transports would be left of which none
     * works. Removing the last transport pauses the traffic, which is allowed.
     *
     * @param remaining picks, by id, the bundles whose transports would be left
     */
    void checkFallback(Bundle bundle, LongPredicate remaining, String advice) throws IOException {
        List<BackendState> lost = openTransports(backendsWithoutSuccessor(bundle));
        if (lost.isEmpty()) {
            return;
        }
        List<String> reasons = new ArrayList<>();
        for (BackendState fallback : openTransports(monitor.backends())) {
            if (remaining.test(fallback.bundleId())) {
                Optional<String> reason = whyNotWorking(fallback);
                if (reason.isEmpty()) {
                    return;
                }
                reasons.add(fallback.name() + " cannot take over, as " + reason.get());
            }
        }
        if (!reasons.isEmpty()
                && lost.stream().anyMatch(own -> whyNotWorking(own).isEmpty())) {
            throw new IOException(String.join("; ", reasons) + "; " + advice);
        }
    }

    /** The lowest priority comes first, as the plainest transport is the quickest to test. */
    private static List<BackendState> openTransports(List<BackendState> backends) {
        return backends.stream()
                .filter(backend ->
                        backend.kind().equals("transport") && backend.problem().isEmpty())
                .sorted(Comparator.comparingInt(BackendState::priority))
                .toList();
    }

    private Optional<String> whyNotWorking(BackendState transport) {
        boolean carrying = monitor.routes().stream()
                .anyMatch(route -> route.current() && route.transport().equals(transport.name()));
        return carrying ? Optional.empty() : monitor.whyUnproved(transport);
    }
}
