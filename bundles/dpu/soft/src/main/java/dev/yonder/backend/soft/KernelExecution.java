package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One DPU from its boot until it stops. Only one tasklet runs at a time, and its thread owns all state here that is not
 * volatile or atomic. A tasklet gets a thread of its own only if an earlier one is waiting when it starts.
 */
final class KernelExecution {
    /** The doorbell ends a wait for a FIFO, so this timeout matters only if a signal is missed. */
    private static final long FIFO_SLEEP_NS = 100_000_000;

    private static final long PAUSE_SLEEP_NS = 1_000_000;

    final KernelProgram program;
    final int dpu;
    final KernelScheduler.Running supervisor;
    /** Has its own arena. Closing that arena stops a kernel that spins on WRAM and makes no call. */
    final MemorySegment wram;

    final MemorySegment mram;
    final MramMeter mramMeter;
    /** For each mutex, its holder's id plus one. */
    final int[] mutexHolders;
    /** For each semaphore, how many permits have ever been asked for, and how many have been added. */
    final long[] permitsAsked;

    final long[] permitsAdded;
    /** For each tasklet, how many handshakes it has offered, and how many it has been waited for. */
    final long[] handshakesOffered;

    final long[] handshakesAwaited;
    /** For each barrier, how many tasklets have ever arrived. */
    final long[] arrivals;

    long heapTop;
    /** The code that a fault is reported with. */
    DpuError faultError = DpuError.DPU_FAULT;

    private final Arena wramArena = Arena.ofShared();
    private final TaskletState[] tasklets;
    private final AtomicReference<@Nullable String> fault = new AtomicReference<>();
    private final Semaphore threadsEnded = new Semaphore(0);
    private final AtomicInteger forks = new AtomicInteger();
    private volatile int current;
    private int pauses;

    /** Unwinds a tasklet of a DPU that has stopped. */
    static final class Stopped extends Error {
        private static final long serialVersionUID = 1;

        Stopped() {
            super("the DPU has stopped", null, false, false);
        }
    }

    /** What a tasklet waits for. */
    record Wait(String description, boolean onHost, BooleanSupplier condition) {}

    private static final class TaskletState {
        final Semaphore resume = new Semaphore(0);
        boolean started;
        boolean ended;

        @Nullable
        Wait waiting;
        /** Guarded by this object's monitor, so that an interrupt cannot reach the thread's next work. */
        @Nullable
        Thread thread;
    }

    @SuppressWarnings("ReachabilityFenceUsage") // The cleanup only keeps the mapping for as long as the arena lives.
    KernelExecution(KernelProgram program, int dpu, KernelScheduler.Running supervisor) {
        this.program = program;
        this.dpu = dpu;
        this.supervisor = supervisor;
        MemorySegment mapped = program.hardware().memory(dpu, DpuMemory.WRAM);
        wram = mapped.reinterpret(wramArena, _ -> Reference.reachabilityFence(mapped));
        mram = program.hardware().memory(dpu, DpuMemory.MRAM);
        mramMeter = program.hardware().newMramMeter(dpu);
        mutexHolders = new int[program.layout().mutexes()];
        permitsAsked = new long[mutexHolders.length];
        permitsAdded = new long[mutexHolders.length];
        handshakesOffered = new long[program.layout().tasklets()];
        handshakesAwaited = new long[program.layout().tasklets()];
        arrivals = new long[program.layout().barriers()];
        heapTop = program.heapStart();
        tasklets = new TaskletState[program.layout().tasklets()];
        Arrays.setAll(tasklets, _ -> new TaskletState());
    }

    /** Runs it on the calling thread, and on others if it needs them. Returns why it faulted, if it did. */
    Optional<String> run() {
        tasklets[0].started = true;
        runFrom(0);
        for (int ended = 0; ended < forks.get(); ended++) {
            threadsEnded.acquireUninterruptibly();
        }
        return Optional.ofNullable(fault.get());
    }

    /** Runs a tasklet, and then any that is next and has not started. */
    private void runFrom(int first) {
        try {
            for (int id = first; id >= 0; ) {
                runTasklet(id);
                int next = pickAfter(id);
                id = next >= 0 && !switchTo(next) ? next : -1;
            }
        } catch (Stopped _) {
            // The fault holds the reason.
        } catch (RuntimeException | Error e) {
            stop("the device could not go on: " + e);
        }
    }

    private void runTasklet(int id) {
        checkRunning();
        TaskletState tasklet = tasklets[id];
        synchronized (tasklet) {
            tasklet.thread = Thread.currentThread();
        }
        try {
            program.kernel().run(new KernelTasklet(this, id));
        } catch (Stopped e) {
            throw e;
        } catch (Exception | Error e) {
            throw fault(id, "threw " + e + locationOf(e.getStackTrace()));
        } finally {
            synchronized (tasklet) {
                tasklet.thread = null;
                Thread.interrupted();
            }
        }
        tasklet.ended = true;
    }

    /** Returns the next tasklet that can run, or -1 if all have ended. Sleeps while only the host can change that. */
    private int pickAfter(int id) {
        while (true) {
            checkRunning();
            boolean anyLeft = false;
            boolean waitsForHost = false;
            for (int step = 1; step <= tasklets.length; step++) {
                int candidate = (id + step) % tasklets.length;
                Wait wait = tasklets[candidate].waiting;
                if (!tasklets[candidate].ended) {
                    if (wait == null || wait.condition.getAsBoolean()) {
                        return candidate;
                    }
                    anyLeft = true;
                    waitsForHost |= wait.onHost;
                }
            }
            if (!anyLeft) {
                return -1;
            }
            if (waitsForHost) {
                sleep(FIFO_SLEEP_NS);
            } else {
                stop("its tasklets are deadlocked: " + describeWaits());
            }
        }
    }

    private String describeWaits() {
        StringJoiner waits = new StringJoiner(", ");
        for (int id = 0; id < tasklets.length; id++) {
            Wait wait = tasklets[id].waiting;
            if (wait != null) {
                waits.add("tasklet " + id + " waits for " + wait.description);
            }
        }
        return waits.toString();
    }

    /** Lets another tasklet run. Returns false if that tasklet has no thread yet, and the caller must give it one. */
    private boolean switchTo(int id) {
        current = id;
        if (tasklets[id].started) {
            tasklets[id].resume.release();
            return true;
        }
        tasklets[id].started = true;
        return false;
    }

    /** Runs the other tasklets until the condition holds. With no condition, gives each one chance to run. */
    void yieldUntil(int id, @Nullable Wait wait) {
        tasklets[id].waiting = wait;
        int next = pickAfter(id);
        if (next != id) {
            if (!switchTo(next)) {
                fork(next);
            }
            tasklets[id].resume.acquireUninterruptibly();
            checkRunning();
        }
        tasklets[id].waiting = null;
    }

    private void fork(int id) {
        forks.incrementAndGet();
        try {
            supervisor.fork(() -> {
                runFrom(id);
                threadsEnded.release();
            });
        } catch (OutOfMemoryError e) {
            threadsEnded.release();
            throw fault(id, "got no thread: " + e.getMessage());
        }
    }

    void pause(int id) {
        if (++pauses > 2 * tasklets.length) {
            pauses = 0;
            sleep(PAUSE_SLEEP_NS);
        }
        yieldUntil(id, null);
        VarHandle.fullFence();
    }

    private void sleep(long timeoutNs) {
        supervisor.setAsleep(true);
        try {
            boolean _ = program.hardware().doorbell(dpu).tryAcquire(timeoutNs, TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
            // Only halt() interrupts, and the caller checks for that.
        } finally {
            supervisor.setAsleep(false);
        }
    }

    void checkRunning() {
        if (fault.get() != null) {
            throw new Stopped();
        }
    }

    /** Stops the DPU, and returns what the tasklet must throw. */
    Stopped fault(int id, String description) {
        stop("tasklet " + id + " " + description);
        return new Stopped();
    }

    private void stop(String reason) {
        if (fault.compareAndSet(null, reason)) {
            for (TaskletState tasklet : tasklets) {
                tasklet.resume.release();
            }
        }
    }

    /** Names the innermost frame that is the kernel's own. */
    static String locationOf(StackTraceElement[] frames) {
        for (StackTraceElement frame : frames) {
            String type = frame.getClassName();
            if (frame.getModuleName() == null && !type.startsWith(KernelExecution.class.getPackageName())) {
                return " at %s.%s(%s:%d)"
                        .formatted(type, frame.getMethodName(), frame.getFileName(), frame.getLineNumber());
            }
        }
        return "";
    }

    /** Describes the code that it is running. Any thread. */
    String location() {
        int id = current;
        synchronized (tasklets[id]) {
            Thread thread = tasklets[id].thread;
            return "tasklet " + id + (thread == null ? "" : locationOf(thread.getStackTrace()));
        }
    }

    /** Requests a stop. Any thread. */
    void halt() {
        stop("it was halted");
        program.hardware().doorbell(dpu).release();
        TaskletState tasklet = tasklets[current];
        synchronized (tasklet) {
            if (tasklet.thread != null) {
                tasklet.thread.interrupt();
            }
        }
    }

    /** Makes the DPU's memory inaccessible to a kernel that has ignored {@link #halt()}. Any thread. */
    void revokeMemory() {
        try {
            wramArena.close();
        } catch (IllegalStateException _) {
            // The kernel has passed its WRAM to a native call that is still running. The mapping stays for as long as
            // it can be reached.
        }
    }
}
