package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Owner;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuDriver;
import dev.yonder.spi.dpu.Transfer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The DPUs of one set, from their allocation until they are freed, and the way of a call into their queues. Thread-safe. */
final class Allocation implements Owner.Resource {
    final Owner lease;
    final BackendLink backend;
    final Device device;
    final Limits limits;
    final Executor threads;
    final int dpuCount;
    /** Guards every queue and step of the set, so that calls on several ranks are in one order on all of them. */
    final Object lock = new Object();
    /** Held through driver calls that make, read or destroy programs. Never taken under {@link #lock}. */
    final Object programLock = new Object();

    final List<RankQueue> queues;
    private final Consumer<Allocation> onFreed;
    private volatile @Nullable Fault ending;

    /** How many calls have been queued; under {@link #lock}. */
    private long calls;

    Allocation(
            Owner lease,
            BackendLink backend,
            Device device,
            Limits limits,
            Executor threads,
            Consumer<Allocation> onFreed) {
        this.lease = lease;
        this.backend = backend;
        this.device = device;
        this.limits = limits;
        this.threads = threads;
        this.onFreed = onFreed;
        int ranks = device.rankSizes().size();
        dpuCount = device.firstDpu(ranks);
        queues = IntStream.range(0, ranks)
                .mapToObj(rank -> new RankQueue(rank, lock, threads))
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
        Promise<Void> request = new Promise<>(lease.parts().engine());
        request.complete(null);
        return request;
    }

    /** Runs one step on each of some ranks, and waits for them. In a callback that holds those ranks, they run at once. */
    void perform(List<? extends Step> steps) {
        boolean atOnce = isInCallback();
        if (atOnce && !steps.stream().allMatch(step -> step.queue.isHeldByCaller())) {
            throw new YonderException(
                    ErrorCode.WRONG_STATE,
                    "a blocking callback cannot wait for other ranks of its set; use an Async call, or NONBLOCKING");
        }
        if (atOnce) {
            checkOpen();
            Work work = new Work(this, 0, steps, () -> {});
            steps.forEach(step -> step.queue.runAtOnce(step));
            work.join();
        } else {
            submit(steps, () -> {}).await();
        }
    }

    /** Queues one step on each of some ranks. Unless this throws, the action runs once they have all ended. */
    Work submit(List<? extends Step> steps, Runnable afterwards) {
        // A callback that waited for room could be waiting for itself.
        boolean mayWait = !isInCallback();
        int slots = mayWait ? limits.queueSlots() : Limits.MAX_QUEUE_SLOTS;
        synchronized (lock) {
            while (steps.stream().anyMatch(step -> step.queue.length() >= slots)) {
                if (!mayWait) {
                    throw new YonderException(
                            ErrorCode.LIMIT_EXCEEDED, "callbacks cannot queue more than " + slots + " jobs on a rank");
                }
                try {
                    lock.wait();
                } catch (InterruptedException _) {
                    Thread.currentThread().interrupt();
                    throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while a rank's queue was full");
                }
            }
            checkOpen();
            Work work = new Work(this, ++calls, steps, afterwards);
            steps.forEach(step -> step.queue.add(step));
            return work;
        }
    }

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
            lease.disown(this);
            backend.giveUpWaiting();
            freeOnceIdle();
        }
    }

    @Override
    public void release() {
        if (!end(new Fault(ErrorCode.CLOSED, "the DPU set has been closed"))) {
            return;
        }
        lease.disown(this);
        Duration patience = lease.settings().timeout();
        if (isInCallback()) {
            freeOnceIdle();
        } else if (awaitIdle(patience.toNanos())) {
            free();
        } else {
            freeOnceIdle();
            throw new YonderException(
                    ErrorCode.TIMEOUT,
                    "a DPU or a callback was still running after core.timeout (" + patience
                            + "); the set will be freed when it stops");
        }
    }

    private void freeOnceIdle() {
        threads.execute(() -> {
            if (awaitIdle(Long.MAX_VALUE)) {
                free();
            }
        });
    }

    private boolean awaitIdle(long timeoutNs) {
        long startNs = System.nanoTime();
        boolean interrupted = false;
        synchronized (lock) {
            while (!isIdle() && System.nanoTime() - startNs < timeoutNs) {
                try {
                    TimeUnit.NANOSECONDS.timedWait(lock, timeoutNs - (System.nanoTime() - startNs));
                } catch (InterruptedException _) {
                    interrupted = true;
                }
            }
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
            return isIdle();
        }
    }

    private boolean isIdle() {
        return queues.stream().allMatch(RankQueue::isIdle);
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
            if (e.code() != ErrorCode.NO_BACKEND
                    && e.code() != ErrorCode.CLOSED
                    && e.code() != ErrorCode.BACKEND_GONE) {
                throw e;
            }
        }
        return false;
    }
}
