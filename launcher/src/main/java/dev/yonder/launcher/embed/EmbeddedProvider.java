package dev.yonder.launcher.embed;

import dev.yonder.Communicator;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import java.lang.foreign.Arena;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.ServiceObjects;

/** Gives each {@code Yonder.join()} a lease on the process's one {@link Container}, which stops after the last. */
public final class EmbeddedProvider implements Yonder.Provider {
    private static final Object LOCK = new Object();

    // Guarded by LOCK. Closing a lease can wait for peers, so it happens outside.
    private static @Nullable Rank rank;
    private static @Nullable LaunchSettings left;

    @Override
    public Yonder join(Map<String, String> settings) {
        synchronized (LOCK) {
            awaitLastClose();
            Rank joined = rank;
            if (joined == null) {
                joined = start(settings);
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

    private static Rank start(Map<String, String> given) {
        LaunchSettings settings;
        try {
            settings = LaunchSettings.ofProcess(given);
        } catch (IllegalArgumentException e) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, String.valueOf(e.getMessage()));
        }
        if (left != null
                && left.core().size() > 1
                && left.core().root().equals(settings.core().root())) {
            throw new YonderException(
                    ErrorCode.CLOSED,
                    "rank %d left its job of %d ranks when its last lease closed, and cannot join again; keep one lease open"
                            .formatted(left.core().rank(), left.core().size()));
        }
        return new Rank(settings, Container.join(settings));
    }

    private static final class Rank {
        final LaunchSettings settings;
        final Container container;
        /** Leases whose close has not begun. */
        int open;
        /** Leases whose close has not ended. */
        int unfinished;

        Rank(LaunchSettings settings, Container container) {
            this.settings = settings;
            this.container = container;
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
                return new Lease(this, leases, lease, new AtomicBoolean());
            } finally {
                stopIfUnused();
            }
        }

        void stopIfUnused() {
            if (unfinished == 0) {
                rank = null;
                left = settings;
                LOCK.notifyAll();
                container.close();
            }
        }
    }

    private record Lease(Rank owner, ServiceObjects<Yonder> leases, Yonder service, AtomicBoolean closed)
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

        @Override
        public void close() {
            if (closed.getAndSet(true)) {
                return;
            }
            synchronized (LOCK) {
                owner.open--;
            }
            try {
                service.close();
            } finally {
                release();
            }
        }

        private void release() {
            synchronized (LOCK) {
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
            return "a lease on rank " + owner.settings.core().rank();
        }
    }
}
