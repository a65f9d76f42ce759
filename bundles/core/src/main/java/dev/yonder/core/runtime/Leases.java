package dev.yonder.core.runtime;

import dev.yonder.Yonder;
import dev.yonder.core.collective.Contexts;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.PrototypeServiceFactory;
import org.osgi.framework.ServiceRegistration;

/** Hands out the {@code Yonder} service, a lease for each request, and leaves the job with the last if it is set to. */
final class Leases implements PrototypeServiceFactory<Yonder> {
    final Rank rank;
    final Contexts contexts;
    final Models models;
    final StoppingBundles stopping;
    /** The leases whose close has not ended. */
    private final Set<MemberLease> unfinished = ConcurrentHashMap.newKeySet();

    // Guarded by this.
    private int open;
    private boolean left;
    private boolean abandoned;
    private volatile @Nullable ServiceRegistration<Yonder> published;

    Leases(Rank rank, Contexts contexts, Models models) {
        this.rank = rank;
        this.contexts = contexts;
        this.models = models;
        stopping = new StoppingBundles(rank);
    }

    @Override
    public synchronized @Nullable Yonder getService(Bundle bundle, ServiceRegistration<Yonder> registration) {
        if (left) {
            return null;
        }
        open++;
        published = registration;
        MemberLease lease = new MemberLease(this);
        unfinished.add(lease);
        stopping.add(lease, bundle);
        return lease;
    }

    boolean isUnfinished(MemberLease lease) {
        return unfinished.contains(lease);
    }

    void forget(MemberLease lease) {
        unfinished.remove(lease);
        stopping.remove(lease);
    }

    /** Stops the rank at once, with all its leases. It tells its peers nothing, and unmaps their memory before they notice. */
    void abandon() {
        synchronized (this) {
            if (abandoned) {
                return;
            }
            abandoned = true;
            left = true;
        }
        List<MemberLease> all = List.copyOf(unfinished);
        all.forEach(MemberLease::refuseCalls);
        try {
            rank.closeRoutes();
            all.forEach(MemberLease::dropWork);
            rank.closeMeshes();
            all.forEach(lease -> lease.releaseAll(new ArrayList<>()));
        } finally {
            leave();
        }
    }

    @Override
    public void ungetService(Bundle bundle, ServiceRegistration<Yonder> registration, Yonder lease) {
        ((MemberLease) lease).unget();
    }

    /** Stops the rank, and withdraws the service to show that it has. */
    void leave() {
        rank.stop();
        Optional.ofNullable(published).ifPresent(Leases::unregister);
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
        return open == 1 && !abandoned && byProgram && rank.settings.leaveOnClose() && end(byProgram);
    }

    /** Counts a lease as closed, and says whether the rank leaves with it. */
    synchronized boolean end(boolean byProgram) {
        boolean leaves = --open == 0 && byProgram && rank.settings.leaveOnClose() && !abandoned;
        left |= leaves;
        return leaves;
    }
}
