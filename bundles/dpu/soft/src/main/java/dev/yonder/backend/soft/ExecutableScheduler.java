package dev.yonder.backend.soft;

import dev.yonder.backend.soft.processor.Code;
import dev.yonder.dpu.DpuError;
import dev.yonder.spi.dpu.DpuRun;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs the DPUs that have executables in time slices, on one thread for each core. Launches take turns, and so do the DPUs
 * of a launch. A DPU that waits for the host costs no time. This object's monitor guards all state here, and passes an
 * execution from thread to thread.
 */
final class ExecutableScheduler {
    /** How often waiting DPUs are checked for their time limit, and for a set that has been freed. */
    private static final long SWEEP_MS = 50;

    private final int cores = Runtime.getRuntime().availableProcessors();
    private final Executor threads;
    private final AtomicReference<@Nullable Code> lastCode = new AtomicReference<>();
    /** The runnable DPUs of each launch that has any. */
    private final Deque<Deque<Task>> turns = new ArrayDeque<>();

    private final Set<Task> waiting = new HashSet<>();
    private int unfinished;
    private int workers;
    private long sweptNs;

    /** A DPU. Running it tells the scheduler that the host has written to its WRAM. */
    private final class Task implements Runnable {
        final ExecutableExecution execution;
        final Deque<Task> launch;
        /** Whether the host has written since its last slice began. */
        boolean written;
        /** While it waits, until when that time has been counted. */
        long countedNs;

        Task(ExecutableExecution execution, Deque<Task> launch) {
            this.execution = execution;
            this.launch = launch;
        }

        @Override
        public void run() {
            wake(this);
        }
    }

    /** Takes a pool that starts each task at once. */
    ExecutableScheduler(Executor threads) {
        this.threads = threads;
    }

    synchronized void start(DpuRun run, Hardware hardware, List<Integer> dpus) {
        try {
            for (; workers < Math.min(cores, unfinished + dpus.size()); workers++) {
                threads.execute(this::work);
            }
        } catch (OutOfMemoryError e) {
            if (workers == 0) {
                dpus.forEach(dpu -> run.fail(dpu, DpuError.SYSTEM, "the machine gave it no thread: " + e.getMessage()));
                return;
            }
        }
        Deque<Task> launch = new ArrayDeque<>();
        for (int dpu : dpus) {
            Task task = new Task(new ExecutableExecution(run, hardware, dpu, lastCode), launch);
            hardware.setWriteListener(dpu, task);
            enqueue(task, false);
            notify();
        }
        unfinished += dpus.size();
    }

    private void enqueue(Task task, boolean first) {
        if (task.launch.isEmpty()) {
            turns.addLast(task.launch);
        }
        if (first) {
            task.launch.addFirst(task);
        } else {
            task.launch.addLast(task);
        }
    }

    private synchronized void wake(Task task) {
        task.written = true;
        if (waiting.remove(task)) {
            enqueue(task, true);
            notify();
        }
    }

    private void work() {
        for (Task task = take(); task != null; ) {
            ExecutableExecution.State state;
            try {
                state = task.execution.runSlice();
            } catch (OutOfMemoryError _) {
                // It could not even report that. Its next slice tries again, and other DPUs keep this thread.
                state = ExecutableExecution.State.RUNNABLE;
            }
            synchronized (this) {
                putBack(task, state);
                task = take();
            }
        }
    }

    private void putBack(Task task, ExecutableExecution.State state) {
        if (state == ExecutableExecution.State.ENDED) {
            if (--unfinished == 0) {
                notifyAll();
            }
        } else if (state == ExecutableExecution.State.WAITING && !task.written) {
            task.countedNs = System.nanoTime();
            waiting.add(task);
        } else {
            enqueue(task, false);
        }
    }

    /** Waits for a runnable DPU. Returns null once all have ended, and the worker must then exit. */
    private synchronized @Nullable Task take() {
        while (unfinished > 0) {
            sweep();
            Deque<Task> launch = turns.pollFirst();
            if (launch != null) {
                Task task = launch.removeFirst();
                if (!launch.isEmpty()) {
                    turns.addLast(launch);
                }
                if (task.written) {
                    task.written = false;
                    task.execution.noteHostWrite();
                }
                return task;
            }
            try {
                wait(SWEEP_MS);
            } catch (InterruptedException _) {
                // The DPUs need this thread until they end.
            }
        }
        workers--;
        return null;
    }

    private void sweep() {
        long nowNs = System.nanoTime();
        if (waiting.isEmpty() || Math.abs(nowNs - sweptNs) < SWEEP_MS * 1_000_000) {
            return;
        }
        sweptNs = nowNs;
        for (Task task : List.copyOf(waiting)) {
            if (task.execution.spend(nowNs - task.countedNs)) {
                waiting.remove(task);
                enqueue(task, true);
            }
            task.countedNs = nowNs;
        }
    }
}
