package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import dev.yonder.internal.SingleClose;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuDriver;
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

/** The DPUs of one set, from their allocation until they are freed. It queues the jobs of each call. Thread-safe. */
final class Allocation implements Lease.LocalResource {
    /** How long a close that has timed out still waits for the DPUs to stop. */
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

    private static final Fault CLOSED = new Fault(ErrorCode.CLOSED, "the DPU set has been closed");
    private static final Fault ABANDONED = new Fault(ErrorCode.CLOSED, "the DPU set has been abandoned");

    final DpuService service;
    final Lease lease;
    final ModelCounters counts;
    final DriverClient backend;
    final Device device;
    final ProfileLimits limits;
    final Executor threads;
    final int dpuCount;
    /** The setting {@code core.timeout}. */
    final Duration timeout;
    /** The set's lock. It guards every queue and job, so that calls have the same order on all ranks. */
    final Object lock = new Object();
    /** Held during driver calls that load, read or free programs. It is never taken while {@link #lock} is held. */
    final Object programLock = new Object();

    final List<RankQueue> queues;
    final Programs programs;
    final PendingJobs pending = new PendingJobs(lock);
    final UnreportedFailures failures = new UnreportedFailures();
    /** One action for each incomplete future, which marks the failure that the future is about to get as reported. */
    final Set<Runnable> futureReports = ConcurrentHashMap.newKeySet();

    private final SingleClose closing = new SingleClose();

    private volatile @Nullable Fault endFault;

    Allocation(DpuService service, Lease lease, DriverClient backend, Device device, ProfileLimits limits) {
        this.service = service;
        this.lease = lease;
        counts = lease.progress().counters().of(ModelKind.DPU);
        this.backend = backend;
        this.device = device;
        this.limits = limits;
        threads = task -> service.threads.execute(lease.awaitedByClose(task));
        timeout = lease.settings().timeout();
        int ranks = device.rankSizes().size();
        dpuCount = device.firstDpu(ranks);
        programs = new Programs(this, dpuCount);
        queues = IntStream.range(0, ranks)
                .mapToObj(rank -> new RankQueue(rank, lock, threads))
                .toList();
    }

    boolean hasEnded() {
        return endFault != null;
    }

    void checkOpen() {
        Fault ended = endFault;
        if (ended != null) {
            throw ended.exception();
        }
    }

    /** Calls the driver. If its backend is absent for {@code core.grace}, the whole set fails. */
    <T> T callDriver(Function<DpuDriver, T> call) {
        checkOpen();
        try {
            return backend.callDriver(call);
        } catch (YonderException e) {
            if (e.code() == ErrorCode.NO_BACKEND) {
                failForLostBackend();
                checkOpen();
            }
            throw e;
        }
    }

    void runDriver(Consumer<DpuDriver> call) {
        callDriver(driver -> {
            call.accept(driver);
            return true;
        });
    }

    /** Runs one job on each of some ranks, and waits for them. A callback that holds those ranks runs them inline. */
    DpuRequest perform(List<? extends RankJob> jobs) {
        if (!isInCallback()) {
            DpuRequest request = submit(jobs, true, () -> {});
            request.await();
            return request;
        }
        if (!jobs.stream().allMatch(job -> job.queue.isHeldByCaller())) {
            throw new YonderException(
                    ErrorCode.WRONG_STATE,
                    "a blocking callback cannot wait for other ranks of its set; use an Async call, or NONBLOCKING");
        }
        checkOpen();
        DpuRequest request = new DpuRequest(this, DpuRequest.INLINE, jobs, () -> {});
        jobs.forEach(job -> job.queue.runInline(job));
        request.join();
        return request;
    }

    /**
     * Queues one job on each of some ranks. Unless this throws, {@code afterwards} runs once they have all ended.
     *
     * @param waits whether the caller will wait for them, and so gets the unreported failures of its earlier jobs
     */
    DpuRequest submit(List<? extends RankJob> jobs, boolean waits, Runnable afterwards) {
        // A blocking callback must not wait for room, since the queue may be waiting for that callback.
        boolean mayWait = !isInCallback();
        int slots = mayWait ? limits.queueSlots() : ProfileLimits.MAX_QUEUE_SLOTS;
        synchronized (lock) {
            checkAccepting();
            while (jobs.stream().anyMatch(job -> job.queue.length() >= slots)) {
                if (!mayWait) {
                    throw new YonderException(
                            ErrorCode.LIMIT_EXCEEDED, "callbacks cannot queue more than " + slots + " jobs on a rank");
                }
                awaitRoom(jobs, slots);
                checkAccepting();
            }
            DpuRequest request = new DpuRequest(this, pending.add(jobs.size()), jobs, afterwards);
            for (RankJob job : jobs) {
                job.refusal = waits ? failures.unreportedTo(request.caller, job.queue.rank) : null;
                job.queue.add(job);
            }
            return request;
        }
    }

    @SuppressWarnings("WaitNotInLoop") // The caller has the loop.
    private void awaitRoom(List<? extends RankJob> jobs, int slots) {
        try (var _ = RunningCallback.beginWait(callback ->
                jobs.stream().anyMatch(job -> callback.held.contains(job.queue) && job.queue.length() >= slots))) {
            lock.wait();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while a rank's queue was full");
        }
    }

    /** During a close, only the callbacks that it waits for may queue more. */
    private void checkAccepting() {
        checkOpen();
        if (pending.closing && ownCallback() == null) {
            throw CLOSED.exception();
        }
    }

    /** Returns the callback of this set that the calling thread is in, blocking or not. */
    @Nullable
    RunningCallback ownCallback() {
        RunningCallback callback = RunningCallback.current();
        return callback != null && callback.request.allocation.equals(this) ? callback : null;
    }

    /** Returns whether the calling thread is in a blocking callback of this set. */
    boolean isInCallback() {
        return queues.stream().anyMatch(RankQueue::isHeldByCaller);
    }

    /** Fails the queued jobs, the launches and all later calls. Returns false if the set had already ended. */
    private boolean end(Fault reason) {
        synchronized (lock) {
            if (endFault != null) {
                return false;
            }
            endFault = reason;
            YonderException failure = reason.exception();
            queues.forEach(queue -> queue.fail(failure));
            queues.forEach(queue -> List.copyOf(queue.launches).forEach(Launch::endIfStopped));
            return true;
        }
    }

    /** Fails the set, because its backend has been removed and has no successor. */
    void failForLostBackend() {
        if (end(new Fault(
                ErrorCode.BACKEND_GONE, "DPU backend " + backend.name + " was removed, and this set with it"))) {
            backend.cancelWaitingCalls();
            freeInBackground();
        }
    }

    /** Closes the set before {@code release}, because its jobs need the ring, which is closed by then. */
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
            finish(callback.jobs, isInCallback() ? Duration.ZERO : timeout);
            lease.disown(this);
        }
    }

    /** Returns false if another close has begun. That close is waiting for this callback. */
    private boolean beginCloseInCallback() {
        synchronized (lock) {
            boolean first = !pending.closing && !hasEnded();
            pending.beginClose();
            return first;
        }
    }

    /** Waits for all jobs but the caller's own, until none has ended for the limit. Then frees the DPUs, and throws any loss. */
    private void finish(int ownJobs, Duration limit) {
        YonderException timedOut;
        Optional<YonderException> failed;
        boolean first;
        synchronized (lock) {
            pending.beginClose();
            boolean finished = pending.await(() -> pending.jobs <= ownJobs, limit);
            timedOut = finished ? null : unfinishedJobsError(pending.jobs - ownJobs, limit);
            futureReports.forEach(Runnable::run);
            failed = failures.summary(RunningCallback.caller());
            first = end(CLOSED);
        }
        if (first) {
            freeWithin(timedOut != null ? STOP_TIMEOUT : limit);
        }
        if (timedOut != null) {
            failed.ifPresent(timedOut::addSuppressed);
            throw timedOut;
        }
        if (failed.isPresent()) {
            throw failed.get();
        }
    }

    private YonderException unfinishedJobsError(int jobs, Duration limit) {
        int launches = queues.stream().mapToInt(queue -> queue.launches.size()).sum();
        String what =
                "closing the DPU set gave up %d unfinished job%s of its ranks, with %d launch%s among them, because "
                        .formatted(jobs, jobs == 1 ? "" : "s", launches, launches == 1 ? "" : "es");
        return isInCallback()
                ? new YonderException(ErrorCode.WRONG_STATE, what + "a blocking callback cannot wait for them")
                : new YonderException(
                        ErrorCode.TIMEOUT,
                        what + "nothing ended within core.timeout (" + limit
                                + "); call sync() first to wait for longer, or abandon() to give up at once");
    }

    /** The member is abandoned: fails the jobs, and frees the DPUs in the background once they have stopped. */
    @Override
    public void abandon() {
        closing.tryRun(() -> {});
        // The lease must not wait for a close that another thread has begun.
        lease.disown(this);
        if (end(ABANDONED)) {
            freeInBackground();
        }
    }

    /** Fails the jobs, and waits for at most {@code core.timeout} until the DPUs have stopped and are freed. */
    void abandonAndWait() {
        // A later close reports nothing. A close that has already begun throws for the jobs that fail here.
        closing.tryRun(() -> lease.disown(this));
        if (end(ABANDONED) && !freeWithin(timeout) && !isInCallback()) {
            throw new YonderException(
                    ErrorCode.TIMEOUT,
                    "a DPU or a callback was still running after core.timeout (" + timeout
                            + "); the set will be freed when it stops");
        }
    }

    /** Frees the DPUs once they have stopped. Returns false if they still run, and a background thread will free them. */
    private boolean freeWithin(Duration limit) {
        boolean idle = !isInCallback() && awaitIdle(limit);
        if (idle) {
            free();
        } else {
            freeInBackground();
        }
        return idle;
    }

    private void freeInBackground() {
        threads.execute(() -> {
            if (awaitIdle(Duration.ofNanos(Long.MAX_VALUE))) {
                free();
            }
        });
    }

    private boolean awaitIdle(Duration limit) {
        synchronized (lock) {
            return pending.await(() -> queues.stream().allMatch(RankQueue::isIdle), limit);
        }
    }

    private void free() {
        synchronized (programLock) {
            try {
                if (backend.isPresent()) {
                    backend.run(driver -> driver.free(device));
                } else {
                    device.closeResources();
                }
            } catch (YonderException e) {
                if (!Set.of(ErrorCode.NO_BACKEND, ErrorCode.CLOSED, ErrorCode.BACKEND_GONE)
                        .contains(e.code())) {
                    throw e;
                }
                device.closeResources();
            } finally {
                service.allocations.remove(this);
            }
        }
    }
}
