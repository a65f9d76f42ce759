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
 * The jobs of one rank. A thread drains it while its first step can start, and no thread waits for the DPUs. Unless they say
 * otherwise, methods need the set's lock.
 */
final class RankQueue {
    final int rank;
    final Object lock;
    /** The launches that are queued or running. */
    final List<Launch> launches = new ArrayList<>();

    private final Executor threads;
    private final Deque<Step> steps = new ArrayDeque<>();
    /** The prepared buffers, by purpose and by DPU. */
    private final Map<Object, Map<Integer, MemorySegment>> prepared = new WeakHashMap<>();

    private boolean draining;

    /** The launches whose DPUs have not stopped. One that has failed with its set can still be among them. */
    private final Set<Launch> onDpus = new HashSet<>();
    /** The launch that only parallel steps may run beside. */
    private @Nullable Step running;
    /** Steps that have not ended, and that nothing may run beside. */
    private final List<Step> blockers = new ArrayList<>();
    /** What new steps fail with, until somebody has been told. */
    private @Nullable YonderException failure;

    /** Only the thread of a job that blocks the queue writes this, and it needs no lock. */
    volatile @Nullable Hold hold;

    /** A blocking callback's claim on the rank, with its own prepared buffers. */
    record Hold(RunningCallback callback, Map<Object, Map<Integer, MemorySegment>> prepared) {}

    RankQueue(int rank, Object lock, Executor threads) {
        this.rank = rank;
        this.lock = lock;
        this.threads = threads;
    }

    /** Without the lock, it gives a recent length. */
    int length() {
        return steps.size();
    }

    boolean isIdle() {
        return !draining && running == null && blockers.isEmpty() && onDpus.isEmpty();
    }

    void setOnDpus(Launch launch, boolean on) {
        if (on) {
            onDpus.add(launch);
        } else if (onDpus.remove(launch)) {
            lock.notifyAll();
        }
    }

    /** Needs no lock. */
    boolean isHeldByCaller() {
        Hold now = hold;
        return now != null && now.callback.thread.equals(Thread.currentThread());
    }

    /** Returns the calling thread's prepared buffers by DPU. The purpose is a FIFO, or {@link TransferCall#PUSH}. */
    Map<Integer, MemorySegment> prepared(Object purpose) {
        return (isHeldByCaller() ? Objects.requireNonNull(hold).prepared : prepared)
                .computeIfAbsent(purpose, _ -> new HashMap<>());
    }

    void add(Step step) {
        if (step instanceof Launch launch) {
            launches.add(launch);
        }
        if (failure == null) {
            steps.add(step);
            resume();
        } else {
            step.end(failure);
        }
    }

    void markRunning(Launch launch) {
        running = launch;
        if (!launch.allowsParallel()) {
            block(launch);
        }
    }

    void block(Step step) {
        blockers.add(step);
    }

    void ended(Step step) {
        running = step.equals(running) ? null : running;
        blockers.remove(step);
        if (step instanceof Launch launch) {
            launches.remove(launch);
        }
        resume();
        lock.notifyAll();
    }

    /** Discards the queue. */
    void fail(YonderException cause) {
        if (failure == null) {
            failure = cause;
            List<Step> discarded = List.copyOf(steps);
            steps.clear();
            discarded.forEach(step -> step.end(cause));
            lock.notifyAll();
        }
    }

    /** Takes steps again, if this is what it failed with. */
    void reported(YonderException cause) {
        failure = cause.equals(failure) ? null : failure;
    }

    private boolean canStart() {
        return !steps.isEmpty() && blockers.isEmpty() && (running == null || steps.getFirst().parallel);
    }

    private void resume() {
        if (!draining && canStart()) {
            threads.execute(this::drain);
            draining = true;
        }
    }

    private void drain() {
        for (Step step; (step = next()) != null; ) {
            step.start();
        }
    }

    private @Nullable Step next() {
        synchronized (lock) {
            lock.notifyAll();
            draining = canStart();
            return draining ? steps.removeFirst() : null;
        }
    }

    /** For the callback that holds the rank, without the lock. A failure is the callback's to handle, so it spares the queue. */
    void runAtOnce(Step step) {
        synchronized (lock) {
            step.sparesQueue = true;
            try (var _ = RunningCallback.beginWait(_ -> false)) {
                while (running != null && !step.parallel) {
                    lock.wait();
                }
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                step.end(new YonderException(ErrorCode.INTERRUPTED, "interrupted while the DPUs were running"));
                return;
            }
            if (failure != null) {
                step.end(failure);
                return;
            }
            if (step instanceof Launch launch) {
                launches.add(launch);
            }
        }
        step.start();
    }
}
