package dev.yonder.launcher.embed;

import dev.yonder.Communicator;
import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.management.Monitor;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.ServiceObjects;

/**
 * A member in a {@link Container} of its own, and the leases on it. The container stops when the last lease has closed,
 * or when one is abandoned. Thread-safe.
 */
final class EmbeddedMember {
    final LaunchSettings settings;
    final int rank;
    final int size;
    /** Whether it was out of its job when it stopped. */
    volatile boolean wasOut;

    private final CountDownLatch stopped = new CountDownLatch(1);

    // Guarded by this. Closing a lease and stopping the container can block, so both happen without the lock.
    /** Null once the member is stopping, so that its class loaders can be collected. */
    private @Nullable Container container;

    private Yonder.@Nullable Allgather allgather;
    /** Leases whose close has not begun. */
    private int openLeases;
    /** Leases whose close has not ended. */
    private int heldLeases;

    private boolean abandonBegun;
    private boolean abandonEnded;

    /** Starts the member, and waits until it has joined its job. The caller must take a {@link #newLease}. */
    EmbeddedMember(LaunchSettings settings, Yonder.@Nullable Allgather allgather) {
        this.settings = settings;
        this.allgather = allgather;
        Container started = Container.join(settings, allgather == null ? null : new CallerBootstrap(allgather), true);
        container = started;
        Monitor monitor = started.service(Monitor.class);
        rank = monitor.rank();
        size = monitor.size();
    }

    /** Returns a lease for a later join, or empty if the member is ending. Throws if the options conflict with its own. */
    synchronized Optional<Yonder> anotherLease(MemberOptions wanted) {
        if (openLeases == 0 || abandonBegun) {
            return Optional.empty();
        }
        if (wanted.allgather() != null && !wanted.allgather().equals(allgather)) {
            throw MemberOptions.invalid("cannot join through this allgather: another lease is open, and it joined "
                    + (allgather == null ? "without one" : "through another") + JoinConflicts.ADVICE);
        }
        new JoinConflicts(settings, rank, size).check(wanted);
        return Optional.of(newLease());
    }

    Yonder newLease() {
        try {
            synchronized (this) {
                Container running = container;
                ServiceObjects<Yonder> services =
                        running == null ? null : running.context().getServiceObjects(running.reference(Yonder.class));
                Yonder service = services == null ? null : services.getService();
                if (services == null || service == null) {
                    throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
                }
                openLeases++;
                heldLeases++;
                return new Lease(services, service);
            }
        } finally {
            stopIfUnused();
        }
    }

    void awaitStop() {
        try {
            if (stopped.getCount() > 0) {
                stopped.await();
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while the last lease was closing");
        }
    }

    private void stopIfUnused() {
        Container stopping;
        synchronized (this) {
            stopping = container;
            if (stopping == null || (abandonBegun ? !abandonEnded : heldLeases > 0)) {
                return;
            }
            container = null;
            allgather = null;
        }
        try (stopping) {
            wasOut = stopping.service(Monitor.class).isOut();
        } finally {
            stopped.countDown();
        }
    }

    /** Wraps the core's lease, to release its OSGi service and stop the container. */
    private final class Lease implements Yonder {
        private final ServiceObjects<Yonder> services;
        private final Yonder service;

        // Guarded by the member.
        private boolean closeBegun;
        private int runningCloses;

        Lease(ServiceObjects<Yonder> services, Yonder service) {
            this.services = services;
            this.service = service;
        }

        @Override
        public Communicator world() {
            return service.world();
        }

        @Override
        public Peer self() {
            return service.self();
        }

        @Override
        public Communicator regroup(int size, Duration timeout) {
            return service.regroup(size, timeout);
        }

        @Override
        public void onLoss(Peer peer, Runnable listener) {
            service.onLoss(peer, listener);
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

        /** Overlapping calls all reach the service, and the last to return releases it. */
        @Override
        public void close() {
            synchronized (EmbeddedMember.this) {
                if (hasEnded()) {
                    return;
                }
                if (!closeBegun) {
                    closeBegun = true;
                    openLeases--;
                }
                runningCloses++;
            }
            try {
                service.close();
            } finally {
                release();
                stopIfUnused();
            }
        }

        private void release() {
            synchronized (EmbeddedMember.this) {
                if (--runningCloses > 0) {
                    return;
                }
                heldLeases--;
                try {
                    services.ungetService(service);
                } catch (IllegalStateException | IllegalArgumentException _) {
                    // The core unregistered the service when the member left its job.
                }
            }
        }

        @Override
        public void abandon() {
            Container running;
            synchronized (EmbeddedMember.this) {
                running = container;
                if (running == null || hasEnded()) {
                    return;
                }
                abandonBegun = true;
            }
            try {
                service.abandon();
                running.loadClassesForLateCalls();
            } finally {
                synchronized (EmbeddedMember.this) {
                    abandonEnded = true;
                }
                stopIfUnused();
            }
        }

        /** Caller holds the member's lock. */
        private boolean hasEnded() {
            return abandonBegun || (closeBegun && runningCloses == 0);
        }

        @Override
        public String toString() {
            return "a lease on rank " + rank;
        }
    }
}
