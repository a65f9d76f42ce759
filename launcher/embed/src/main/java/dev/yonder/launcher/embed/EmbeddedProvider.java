package dev.yonder.launcher.embed;

import dev.yonder.Communicator;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.management.Monitor;
import dev.yonder.internal.Joiner;
import dev.yonder.settings.Settings;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.ServiceObjects;

/** Gives each {@code Yonder.join()} a lease on the process's one {@link Container}, which stops after the last. */
public final class EmbeddedProvider implements Joiner {
    private static final Object LOCK = new Object();

    // Guarded by LOCK. Closing a lease can wait for peers, so it happens outside.
    private static @Nullable Rank rank;
    private static @Nullable Place left;

    @Override
    public Yonder join(Map<String, String> settings, Yonder.@Nullable Allgather allgather) {
        synchronized (LOCK) {
            awaitLastClose();
            Rank joined = rank;
            if (joined == null) {
                joined = start(settings, allgather);
                rank = joined;
            } else {
                joined.checkAgreement(settings);
            }
            return joined.newLease();
        }
    }

    private static void awaitLastClose() {
        try {
            while (rank != null && rank.open == 0) {
                LOCK.wait();
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while the last lease was closing");
        }
    }

    private static Rank start(Map<String, String> given, Yonder.@Nullable Allgather allgather) {
        Map<String, String> values = new HashMap<>(given);
        if (allgather != null) {
            values.put(Settings.JOB_BOOTSTRAP, Settings.BOOTSTRAP_CALLER);
        }
        LaunchSettings settings;
        try {
            settings = LaunchSettings.ofProcess(values);
        } catch (IllegalArgumentException e) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, String.valueOf(e.getMessage()));
        }
        if (allgather != null) {
            return new Rank(settings, Container.joinOnDemand(settings, new CallerBootstrap(allgather)));
        }
        if (settings.core().bootstrap().equals(Optional.of(Settings.BOOTSTRAP_CALLER))) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    Settings.JOB_BOOTSTRAP + " is 'caller', but Yonder.builder() was given no allgather");
        }
        if (left != null && left.isInJobOf(settings.core())) {
            throw new YonderException(
                    ErrorCode.CLOSED,
                    "rank %d left its job of %d ranks when its last lease closed, and cannot join again; keep one lease open"
                            .formatted(left.rank, left.size));
        }
        return new Rank(settings, Container.joinOnDemand(settings, null));
    }

    /** Where a rank is or was. */
    private record Place(int rank, int size, Settings settings) {
        boolean isInJobOf(Settings other) {
            return size > 1
                    && settings.bootstrap().equals(other.bootstrap())
                    && settings.root().equals(other.root());
        }
    }

    private static final class Rank {
        final LaunchSettings settings;
        final Container container;
        final Place place;
        /** Leases whose close has not begun. */
        int open;
        /** Leases whose close has not ended. */
        int unfinished;

        Rank(LaunchSettings settings, Container container) {
            this.settings = settings;
            this.container = container;
            Monitor monitor = container.service(Monitor.class);
            place = new Place(monitor.rank(), monitor.size(), settings.core());
        }

        void checkAgreement(Map<String, String> wanted) {
            wanted.forEach((key, value) -> {
                String current = settings.values().get(key);
                if (!value.strip().equals(current)) {
                    throw new YonderException(
                            ErrorCode.INVALID_ARGUMENT,
                            "cannot set %s to '%s': another lease is open, and it has %s"
                                    .formatted(key, value, current == null ? "the default" : "'" + current + "'"));
                }
            });
        }

        Yonder newLease() {
            try {
                ServiceObjects<Yonder> leases =
                        container.context().getServiceObjects(container.reference(Yonder.class));
                Yonder lease = leases == null ? null : leases.getService();
                if (leases == null || lease == null) {
                    throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
                }
                open++;
                unfinished++;
                return new Lease(this, leases, lease, new AtomicBoolean(), new AtomicInteger());
            } finally {
                stopIfUnused();
            }
        }

        void stopIfUnused() {
            if (unfinished == 0) {
                rank = null;
                left = place;
                LOCK.notifyAll();
                container.close();
            }
        }
    }

    private record Lease(
            Rank owner, ServiceObjects<Yonder> leases, Yonder service, AtomicBoolean closed, AtomicInteger closers)
            implements Yonder {
        @Override
        public Communicator world() {
            return service.world();
        }

        @Override
        public Arena newArena() {
            return service.newArena();
        }

        @Override
        public <T extends @Nullable Object> CompletableRequest<T> newRequest() {
            return service.newRequest();
        }

        @Override
        public void onPeerFailure(IntConsumer listener) {
            service.onPeerFailure(listener);
        }

        /** Calls that overlap all reach the service, and the last to return gives it back. */
        @Override
        public void close() {
            synchronized (LOCK) {
                if (!closed.getAndSet(true)) {
                    owner.open--;
                } else if (closers.get() == 0) {
                    return;
                }
                closers.incrementAndGet();
            }
            try {
                service.close();
            } finally {
                release();
            }
        }

        private void release() {
            synchronized (LOCK) {
                if (closers.decrementAndGet() > 0) {
                    return;
                }
                owner.unfinished--;
                try {
                    leases.ungetService(service);
                } catch (IllegalStateException | IllegalArgumentException _) {
                    // The service went with its last lease.
                }
                owner.stopIfUnused();
            }
        }

        @Override
        public String toString() {
            return "a lease on rank " + owner.place.rank;
        }
    }
}
