package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.internal.SingleClose;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuDriver;
import dev.yonder.spi.dpu.Transfer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleContext;

/** The DPUs of one set, from their allocation until they are freed, and the way of a call into their queues. Thread-safe. */
final class Allocation implements Lease.LocalResource {
    /** How long a close that has run out of patience still waits for the DPUs to stop. */
    private static final Duration STOPPING = Duration.ofSeconds(2);

    private static final Fault CLOSED = new Fault(ErrorCode.CLOSED, "the DPU set has been closed");
    private static final Fault ABANDONED = new Fault(ErrorCode.CLOSED, "the DPU set has been abandoned");

    final Lease lease;
    final DriverClient backend;
    final Device device;
    final ProfileLimits limits;
    final Executor threads;
    final int dpuCount;
    /** The setting {@code core.timeout}. */
    final Duration timeout;
    /** Guards every queue and step of the set, so that calls on several ranks are in one order on all of them. */
    final Object lock = new Object();
    /** Held through driver calls that make, read or destroy programs. Never taken under {@link #lock}. */
    final Object programLock = new Object();

    final List<RankQueue> queues;
    final Programs programs;
    final PendingJobs backlog = new PendingJobs(lock);
    final UnreportedFailures losses = new UnreportedFailures();
    /** For each future that is not done: counts the failure that it is about to get as reported. */
    final Set<Runnable> tellings = ConcurrentHashMap.newKeySet();

    private final SingleClose closing = new SingleClose();
    private final Consumer<Allocation> onFreed;
    private volatile @Nullable Fault ending;

    Allocation(
            BundleContext context,
            Lease lease,
            DriverClient backend,
            Device device,
            ProfileLimits limits,
            Executor threads,
            Consumer<Allocation> onFreed) {
        this.lease = lease;
        this.backend = backend;
        this.device = device;
        this.limits = limits;
        this.threads = task -> threads.execute(lease.awaitedByClose(task));
        this.onFreed = onFreed;
        timeout = lease.settings().timeout();
        int ranks = device.rankSizes().size();
        dpuCount = device.firstDpu(ranks);
        programs = new Programs(this, context, dpuCount);
        queues = IntStream.range(0, ranks)
                .mapToObj(rank -> new RankQueue(rank, lock, this.threads))
                .toList();
    }

    boolean hasEnded() {
        return ending != null;
    }

    void checkOpen() {
        Fault ended = ending;
        if (ended != null) {
            throw ended.exception();
        }
    }

    /** Calls the driver. A backend that stays away for the grace period is gone. */
    <T> T ask(Function<DpuDriver, T> question) {
        checkOpen();
        try {
            return backend.ask(question);
        } catch (YonderException e) {
            if (e.code() == ErrorCode.NO_BACKEND) {
                lose();
                checkOpen();
            }
            throw e;
        }
    }

    void tell(Consumer<DpuDriver> call) {
        ask(driver -> {
            call.accept(driver);
            return true;
        });
    }

    void transfer(Transfer transfer) {
        tell(driver -> driver.transfer(device, transfer));
    }

    /** Returns a request that has ended. */
    @SuppressWarnings("NullAway") // Void has no other value.
    Request<Void> ended() {
        Promise<Void> request = new Promise<>(lease.progress());
        request.complete(null);
        return request;
    }

    /** Runs one step on each of some ranks, and waits for them. In a callback that holds those ranks, they run at once. */
    void perform(List<? extends Step> steps) {
        if (!isInCallback()) {
            submit(steps, true, () -> {}).await();
            return;
        }
        if (!steps.stream().allMatch(step -> step.queue.isHeldByCaller())) {
            throw new YonderException(
                    ErrorCode.WRONG_STATE,
                    "a blocking callback cannot wait for other ranks of its set; use an Async call, or NONBLOCKING");
        }
        checkOpen();
        DpuRequest work = new DpuRequest(this, DpuRequest.AT_ONCE, steps, () -> {});
        steps.forEach(step -> step.queue.runAtOnce(step));
        work.join();
    }

    /**
     * Queues one step on each of some ranks. Unless this throws, the action runs once they have all ended.
     *
     * @param waits whether the caller will wait for them, and so is to hear now of earlier jobs that it has lost
     */
    DpuRequest submit(List<? extends Step> steps, boolean waits, Runnable afterwards) {
        // A callback that waited for room could be waiting for itself.
        boolean mayWait = !isInCallback();
        int slots = mayWait ? limits.queueSlots() : ProfileLimits.MAX_QUEUE_SLOTS;
        synchronized (lock) {
            checkAccepting();
            while (steps.stream().anyMatch(step -> step.queue.length() >= slots)) {
                if (!mayWait) {
                    throw new YonderException(
                            ErrorCode.LIMIT_EXCEEDED, "callbacks cannot queue more than " + slots + " jobs on a rank");
                }
                awaitRoom(steps, slots);
                checkAccepting();
            }
            DpuRequest work = new DpuRequest(this, backlog.add(steps.size()), steps, afterwards);
            for (Step step : steps) {
                step.refusal = waits ? losses.untold(work.caller, step.queue.rank) : null;
                step.queue.add(step);
            }
            return work;
        }
    }

    @SuppressWarnings("WaitNotInLoop") // The caller has the loop.
    private void awaitRoom(List<? extends Step> steps, int slots) {
        try (var _ = RunningCallback.beginWait(callback ->
                steps.stream().anyMatch(step -> callback.held.contains(step.queue) && step.queue.length() >= slots))) {
            lock.wait();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while a rank's queue was full");
        }
    }

    /** During a close, only the callbacks that it waits for may queue more. */
    private void checkAccepting() {
        checkOpen();
        if (backlog.isClosing() && ownCallback() == null) {
            throw CLOSED.exception();
        }
    }

    /** Returns the callback of this set that the calling thread is in, blocking or not. */
    private @Nullable RunningCallback ownCallback() {
        RunningCallback callback = RunningCallback.current();
        return callback != null && callback.work.allocation.equals(this) ? callback : null;
    }

    /** Says whether the calling thread is in a blocking callback of this set. */
    boolean isInCallback() {
        return queues.stream().anyMatch(RankQueue::isHeldByCaller);
    }

    /** Fails the queued jobs, the launches and all later calls; false if that has happened before. */
    private boolean end(Fault reason) {
        synchronized (lock) {
            if (ending != null) {
                return false;
            }
            ending = reason;
            YonderException failure = reason.exception();
            queues.forEach(queue -> queue.fail(failure));
            queues.forEach(queue -> List.copyOf(queue.launches).forEach(Launch::settle));
            return true;
        }
    }

    /** The backend is gone for good. */
    void lose() {
        if (end(new Fault(
                ErrorCode.BACKEND_GONE, "DPU backend " + backend.name + " was removed, and this set with it"))) {
            backend.giveUpWaiting();
            freeOnceIdle();
        }
    }

    /** By the time of release, the last lease has closed the ring that its jobs must cross. */
    @Override
    public void drain() {
        close();
    }

    @Override
    public void close() {
        RunningCallback callback = ownCallback();
        if (callback == null) {
            closing.run(() -> {
                try {
                    finish(0, timeout);
                } finally {
                    lease.disown(this);
                }
            });
        } else if (beginCloseInCallback()) {
            // If this throws, the lease keeps the set, since nobody may be waiting for the callback.
            finish(callback.steps, isInCallback() ? Duration.ZERO : timeout);
            lease.disown(this);
        }
    }

    /** False if another close has begun, which is waiting for this callback. */
    private boolean beginCloseInCallback() {
        synchronized (lock) {
            boolean first = !backlog.isClosing() && !hasEnded();
            backlog.beginClose();
            return first;
        }
    }

    /** Waits while the jobs move, but for so many of the caller's own. Then it frees the DPUs, and throws what was lost. */
    private void finish(int ownJobs, Duration patience) {
        Optional<YonderException> givenUp;
        Optional<YonderException> failed;
        boolean first;
        synchronized (lock) {
            backlog.beginClose();
            givenUp = backlog.await(() -> backlog.jobs() <= ownJobs, patience)
                    ? Optional.empty()
                    : Optional.of(givingUp(backlog.jobs() - ownJobs, patience));
            tellings.forEach(Runnable::run);
            failed = losses.summary(RunningCallback.caller());
            first = end(CLOSED);
        }
        if (first) {
            freeWithin(givenUp.isPresent() ? STOPPING : patience);
        }
        if (givenUp.isPresent()) {
            failed.ifPresent(givenUp.get()::addSuppressed);
            throw givenUp.get();
        }
        if (failed.isPresent()) {
            throw failed.get();
        }
    }

    private YonderException givingUp(int jobs, Duration patience) {
        int launches = queues.stream().mapToInt(queue -> queue.launches.size()).sum();
        String what =
                "closing the DPU set gave up %d unfinished job%s of its ranks, with %d launch%s among them, because "
                        .formatted(jobs, jobs == 1 ? "" : "s", launches, launches == 1 ? "" : "es");
        return isInCallback()
                ? new YonderException(ErrorCode.WRONG_STATE, what + "a blocking callback cannot wait for them")
                : new YonderException(
                        ErrorCode.TIMEOUT,
                        what + "nothing ended within core.timeout (" + patience
                                + "); call sync() first to wait for longer, or abandon() to give up at once");
    }

    /** The member is abandoned: fails the jobs, and frees the DPUs in the background once they have stopped. */
    @Override
    public void abandon() {
        closing.tryRun(() -> {});
        // The lease must not wait for a close that another thread has begun.
        lease.disown(this);
        if (end(ABANDONED)) {
            freeOnceIdle();
        }
    }

    /** Fails the jobs, and waits for at most {@code core.timeout} until the DPUs have stopped and are freed. */
    void abandonAndWait() {
        // A later close has nothing to report. One that is under way throws what this gives up.
        closing.tryRun(() -> lease.disown(this));
        if (end(ABANDONED) && !freeWithin(timeout) && !isInCallback()) {
            throw new YonderException(
                    ErrorCode.TIMEOUT,
                    "a DPU or a callback was still running after core.timeout (" + timeout
                            + "); the set will be freed when it stops");
        }
    }

    /** Frees the DPUs once they have stopped. False if that is left to another thread. */
    private boolean freeWithin(Duration patience) {
        boolean idle = !isInCallback() && awaitIdle(patience);
        if (idle) {
            free();
        } else {
            freeOnceIdle();
        }
        return idle;
    }

    private void freeOnceIdle() {
        threads.execute(() -> {
            if (awaitIdle(Duration.ofNanos(Long.MAX_VALUE))) {
                free();
            }
        });
    }

    private boolean awaitIdle(Duration patience) {
        synchronized (lock) {
            return backlog.await(() -> queues.stream().allMatch(RankQueue::isIdle), patience);
        }
    }

    private void free() {
        synchronized (programLock) {
            try {
                if (!freeThroughDriver()) {
                    device.closeResources();
                }
            } finally {
                onFreed.accept(this);
            }
        }
    }

    private boolean freeThroughDriver() {
        try {
            if (backend.isPresent()) {
                backend.run(driver -> driver.free(device));
                return true;
            }
        } catch (YonderException e) {
            if (!Set.of(ErrorCode.NO_BACKEND, ErrorCode.CLOSED, ErrorCode.BACKEND_GONE)
                    .contains(e.code())) {
                throw e;
            }
        }
        return false;
    }
}
