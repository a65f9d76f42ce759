package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuError;
import dev.yonder.spi.dpu.DpuRun;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Shares the cores among the DPUs that run Java kernels, and enforces their time limit. A DPU holds a core until it stops, waits for the
 * host, or uses up its time slice. In the last case it keeps running, and the next DPU starts too. Each has a platform
 * thread, so a kernel that never ends starves no other.
 */
final class KernelScheduler {
    private static final long TICK_NS = 20_000_000;
    private static final long TIME_SLICE_NS = 200_000_000;
    /** How many DPUs of a launch may keep running after their time slice. More would only add threads. */
    private static final int MAX_OVERDUE = 4;
    /** How long a halted DPU gets to stop by itself. Revoking its memory briefly stalls every JVM thread. */
    private static final long HALT_NS = 200_000_000;

    private final int cores = Runtime.getRuntime().availableProcessors();
    private final Executor threads;
    // Guarded by this object's monitor.
    private final List<Launch> launches = new ArrayList<>();
    private int coresHeld;
    private boolean supervising;

    private static final class Launch {
        final DpuRun run;
        final Hardware hardware;
        final Deque<Integer> unstarted;
        final Set<Running> running = new HashSet<>();
        int coresHeld;
        int overdue;

        Launch(DpuRun run, Hardware hardware, List<Integer> dpus) {
            this.run = run;
            this.hardware = hardware;
            unstarted = new ArrayDeque<>(dpus);
        }
    }

    /** A DPU that has started. Its execution calls the methods. */
    final class Running {
        private final Launch launch;
        final int dpu;
        final KernelExecution execution;
        /** Its share of the time since it started, last exchanged data with the host, or was halted. */
        final AtomicLong usedNs = new AtomicLong();

        volatile boolean asleep;
        volatile boolean holdsCore = true;
        boolean overdue;
        volatile boolean returned;

        @Nullable
        String haltReason;

        private Running(Launch launch, int dpu) {
            this.launch = launch;
            this.dpu = dpu;
            execution = new KernelExecution(KernelProgram.resume(launch.run.program(dpu), launch.hardware), dpu, this);
        }

        /** Runs part of the execution on another thread. */
        void fork(Runnable part) {
            threads.execute(part);
        }

        /** Records whether the execution is waiting for the host, and so needs no core. */
        void setAsleep(boolean sleeps) {
            asleep = sleeps;
            if (sleeps && holdsCore) {
                yieldCore(this);
            }
        }

        /** Called when the execution has exchanged data with the host. */
        void resetTimeLimit() {
            usedNs.set(0);
            if (holdsCore) {
                yieldCore(this);
            }
        }
    }

    /** Takes a pool that starts each task at once. */
    KernelScheduler(Executor threads) {
        this.threads = threads;
    }

    synchronized void start(DpuRun run, Hardware hardware, List<Integer> dpus) {
        if (!supervising) {
            threads.execute(this::superviseUntilIdle);
            supervising = true;
        }
        launches.add(new Launch(run, hardware, dpus));
        fillCores();
    }

    private void fillCores() {
        for (Running next; (next = nextToStart()) != null; ) {
            Running first = next;
            try {
                threads.execute(() -> work(first));
            } catch (OutOfMemoryError e) {
                end(first, DpuError.SYSTEM, "the machine gave it no thread: " + e.getMessage());
            }
        }
    }

    /** Every launch gets one core even if none is free, so that none waits for another's DPUs. */
    private @Nullable Running nextToStart() {
        for (Launch launch : launches) {
            if (!launch.unstarted.isEmpty() && (coresHeld < cores || launch.coresHeld == 0)) {
                Running running = new Running(launch, launch.unstarted.removeFirst());
                launch.running.add(running);
                launch.coresHeld++;
                coresHeld++;
                return running;
            }
        }
        return null;
    }

    private void work(Running first) {
        for (Running running = first; running != null; ) {
            Optional<String> fault = running.execution.run();
            running.returned = true;
            synchronized (this) {
                if (running.haltReason == null) {
                    end(running, running.execution.faultError, fault.orElse(null));
                } else {
                    end(running, DpuError.TIMEOUT, running.haltReason);
                }
                running = nextToStart();
            }
        }
    }

    private void end(Running running, DpuError error, @Nullable String fault) {
        Launch launch = running.launch;
        if (launch.running.remove(running)) {
            releaseCore(running);
            launch.overdue -= running.overdue ? 1 : 0;
            if (launch.running.isEmpty() && launch.unstarted.isEmpty()) {
                launches.remove(launch);
            }
            if (fault == null) {
                launch.run.finish(running.dpu);
            } else {
                launch.run.fail(running.dpu, error, fault);
            }
        }
    }

    private synchronized void yieldCore(Running running) {
        releaseCore(running);
        fillCores();
    }

    private void releaseCore(Running running) {
        if (running.holdsCore) {
            running.holdsCore = false;
            running.launch.coresHeld--;
            coresHeld--;
        }
    }

    private void superviseUntilIdle() {
        long lastNs = System.nanoTime();
        for (boolean busy = true; busy; ) {
            LockSupport.parkNanos(TICK_NS);
            long nowNs = System.nanoTime();
            // A stopped or paused JVM does not count against its DPUs.
            busy = tick(Math.min(nowNs - lastNs, 10 * TICK_NS));
            lastNs = nowNs;
        }
    }

    private synchronized boolean tick(long elapsedNs) {
        List<Running> all = new ArrayList<>();
        for (Launch launch : List.copyOf(launches)) {
            all.addAll(launch.running);
            while (launch.run.isCanceled() && !launch.unstarted.isEmpty()) {
                launch.run.fail(launch.unstarted.removeFirst(), DpuError.TIMEOUT, "its set was freed");
            }
        }
        long awake = all.stream()
                .filter(running -> !running.asleep || running.haltReason != null)
                .count();
        long shareNs = elapsedNs * cores / Math.max(cores, awake);
        for (Running running : all) {
            supervise(running, running.usedNs.addAndGet(shareNs));
        }
        fillCores();
        launches.removeIf(launch -> launch.running.isEmpty() && launch.unstarted.isEmpty());
        supervising = !launches.isEmpty();
        return supervising;
    }

    private void supervise(Running running, long usedNs) {
        Launch launch = running.launch;
        if (running.haltReason != null) {
            if (!running.returned && usedNs > HALT_NS) {
                running.execution.revokeMemory();
                end(running, DpuError.TIMEOUT, running.haltReason);
            }
        } else if (launch.run.isCanceled() || usedNs > launch.hardware.timeoutNs) {
            running.haltReason = launch.run.isCanceled()
                    ? "its set was freed"
                    : "it was still running after launchTimeoutMs=%d, in %s"
                            .formatted(launch.hardware.timeoutNs / 1_000_000, running.execution.location());
            running.usedNs.set(0);
            running.execution.halt();
        } else if (running.holdsCore && usedNs > TIME_SLICE_NS && launch.overdue < MAX_OVERDUE) {
            running.overdue = true;
            launch.overdue++;
            releaseCore(running);
        }
    }
}
