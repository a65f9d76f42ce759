package dev.yonder.services.handle;

import dev.yonder.core.Lease;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** One resource of a kind for each open lease, made on first use and owned by that lease. Thread-safe. */
final class PerLease<R extends Lease.Resource> {
    private final Map<Lease, R> resources = new ConcurrentHashMap<>();
    private final Function<Lease, R> factory;

    PerLease(Function<Lease, R> factory) {
        this.factory = factory;
    }

    /** Throws CLOSED if the lease has stopped serving. */
    R of(Lease lease) {
        return resources.computeIfAbsent(lease, _ -> {
            lease.checkServing();
            R made = factory.apply(lease);
            lease.own(made);
            return made;
        });
    }

    /** For the resource's release. */
    void remove(Lease lease) {
        resources.remove(lease);
    }
}
