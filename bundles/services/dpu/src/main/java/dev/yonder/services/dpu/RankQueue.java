package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The job queue of one rank. A pool thread runs jobs for as long as the first can start, and no thread waits for the DPUs. The
 * caller holds the set's lock, unless a method says otherwise.
 */
final class RankQueue {
    final int rank;
    final Object lock;
    /** The launches that are queued or running. */
    final List<Launch> launches = new ArrayList<>();

    /** The started jobs that must end before any other starts. */
    final List<RankJob> blockers = new ArrayList<>();
    /** The running launch. Only parallel jobs may start before it ends. */
    @Nullable
    RankJob running;

    private final Executor threads;
    private final Deque<RankJob> jobs = new ArrayDeque<>();
    /** The prepared buffers, by purpose and by DPU. */
    private final Map<Object, Map<Integer, MemorySegment>> prepared = new WeakHashMap<>();

    private boolean draining;

    /** The launches whose DPUs have not stopped. One that has failed with its set can still be among them. */
    private final Set<Launch> unstopped = new HashSet<>();

    /** New jobs fail with this until it has been reported to some caller. */
    private @Nullable YonderException failure;

    /** Only the thread of a job that blocks the queue writes this, and it needs no lock. */
    volatile @Nullable Hold hold;

    /** A blocking callback's exclusive use of the rank. The callback has prepared buffers of its own. */
    record Hold(RunningCallback callback, Map<Object, Map<Integer, MemorySegment>> prepared) {}

    RankQueue(int rank, Object lock, Executor threads) {
        this.rank = rank;
        this.lock = lock;
        this.threads = threads;
    }

    /** Without the lock, the result may be stale. */
    int length() {
        return jobs.size();
    }

    boolean isIdle() {
        return !draining && running == null && blockers.isEmpty() && unstopped.isEmpty();
    }

    void setUnstopped(Launch launch, boolean on) {
        if (on) {
            unstopped.add(launch);
        } else if (unstopped.remove(launch)) {
            lock.notifyAll();
        }
    }

    /** Returns whether the calling thread is in a blocking callback that holds this rank. It needs no lock. */
    boolean isHeldByCaller() {
        Hold now = hold;
        return now != null && now.callback.thread.equals(Thread.currentThread());
    }

    /** Returns the calling thread's prepared buffers by DPU. The purpose is a FIFO, or {@link TransferCall#PUSH}. */
    Map<Integer, MemorySegment> prepared(Object purpose) {
        return (isHeldByCaller() ? Objects.requireNonNull(hold).prepared : prepared)
                .computeIfAbsent(purpose, _ -> new HashMap<>());
    }

    void add(RankJob job) {
        if (job instanceof Launch launch) {
            launches.add(launch);
        }
        if (failure == null) {
            jobs.add(job);
            resume();
        } else {
            job.end(failure);
        }
    }

    void ended(RankJob job) {
        running = job.equals(running) ? null : running;
        blockers.remove(job);
        if (job instanceof Launch launch) {
            launches.remove(launch);
        }
        resume();
        lock.notifyAll();
    }

    /** Fails the queued jobs, and new ones until the failure has been reported. */
    void fail(YonderException cause) {
        if (failure == null) {
            failure = cause;
            List<RankJob> discarded = List.copyOf(jobs);
            jobs.clear();
            discarded.forEach(job -> job.end(cause));
            lock.notifyAll();
        }
    }

    /** Accepts jobs again, if the queue failed with this cause. */
    void reported(YonderException cause) {
        failure = cause.equals(failure) ? null : failure;
    }

    private boolean canStart() {
        return !jobs.isEmpty() && blockers.isEmpty() && (running == null || jobs.getFirst().parallel);
    }

    private void resume() {
        if (!draining && canStart()) {
            threads.execute(this::drain);
            draining = true;
        }
    }

    private void drain() {
        for (RankJob job; (job = next()) != null; ) {
            job.start();
        }
    }

    private @Nullable RankJob next() {
        synchronized (lock) {
            lock.notifyAll();
            draining = canStart();
            return draining ? jobs.removeFirst() : null;
        }
    }

    /** Runs a job for the callback that holds the rank, which must not hold the lock. A failure does not fail the queue. */
    void runInline(RankJob job) {
        synchronized (lock) {
            job.failsAlone = true;
            try (var _ = RunningCallback.beginWait(_ -> false)) {
                while (running != null && !job.parallel) {
                    lock.wait();
                }
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                job.end(new YonderException(ErrorCode.INTERRUPTED, "interrupted while the DPUs were running"));
                return;
            }
            if (failure != null) {
                job.end(failure);
                return;
            }
            if (job instanceof Launch launch) {
                launches.add(launch);
            }
        }
        job.start();
    }
}
