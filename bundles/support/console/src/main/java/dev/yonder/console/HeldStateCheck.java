package dev.yonder.console;

import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import dev.yonder.spi.Backend;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.InvalidSyntaxException;
import org.osgi.framework.ServiceReference;

/** Finds the device state that would be lost with a bundle, by asking its backends and the services. */
final class HeldStateCheck {
    private final BundleContext context;
    private final Monitor monitor;

    HeldStateCheck(BundleContext context, Monitor monitor) {
        this.context = context;
        this.monitor = monitor;
    }

    /** Throws if a backend of the bundle holds state, and no other bundle has a working backend of its kind and name. */
    void check(Bundle bundle, String advice) throws IOException {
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
}
