package dev.yonder.core.runtime;

import dev.yonder.Yonder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.PrototypeServiceFactory;
import org.osgi.framework.ServiceRegistration;

/** Hands out the {@code Yonder} service, a lease for each request, and leaves the job with the last if it is set to. */
final class Leases implements PrototypeServiceFactory<Yonder> {
    final Node.Joined joined;
    final Models models;
    final Node node;
    volatile boolean abandoned;
    private int open;
    private boolean left;
    private volatile @Nullable ServiceRegistration<Yonder> published;

    Leases(Node.Joined joined, Models models, Node node) {
        this.joined = joined;
        this.models = models;
        this.node = node;
    }

    @Override
    public synchronized @Nullable Yonder getService(Bundle bundle, ServiceRegistration<Yonder> registration) {
        if (left) {
            return null;
        }
        open++;
        published = registration;
        return new Lease(this);
    }

    @Override
    public void ungetService(Bundle bundle, ServiceRegistration<Yonder> registration, Yonder lease) {
        ((Lease) lease).unget();
    }

    /** Stops the rank, and withdraws the service to show that it has. */
    void leave() {
        node.stop();
        unregister(Objects.requireNonNull(published));
    }

    static void unregister(ServiceRegistration<?> registration) {
        try {
            registration.unregister();
        } catch (IllegalStateException _) {
            // Both leaving and deactivation withdraw it.
        }
    }

    /** Counts a lease as closed only if the rank leaves with it, and says whether it does. */
    synchronized boolean endIfLeaving(boolean byProgram) {
        return open == 1 && byProgram && node.settings.leaveOnClose() && end(byProgram);
    }

    /** Counts a lease as closed, and says whether the rank leaves with it. */
    synchronized boolean end(boolean byProgram) {
        left = --open == 0 && byProgram && node.settings.leaveOnClose();
        return left;
    }
}
