package dev.yonder.backend.soft;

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
 * The tasklets of one DPU. They take turns, and the thread whose turn it is owns all state here that is not volatile or atomic.
 * A tasklet gets a thread of its own only if an earlier one is waiting when it starts.
 */
final class KernelExecution implements Execution {
    /** The doorbell ends a wait for a FIFO, so this only bounds a missed ring. */
    private static final long FIFO_SLEEP_NS = 100_000_000;

    private static final long PAUSE_SLEEP_NS = 1_000_000;

    final KernelProgram program;
    final int dpu;
    final Supervisor supervisor;
    /** Through an arena of its own, whose closing ends a kernel that only spins on it. */
    final MemorySegment wram;

    final MemorySegment mram;
    /** For each mutex, its holder's id plus one. */
    final int[] mutexHolders;
    /** For each barrier, how many tasklets have ever arrived. */
    final long[] arrivals;

    long heapTop;

    private final Arena access = Arena.ofShared();
    private final Turn[] turns;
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
    record Wait(String what, boolean onHost, BooleanSupplier over) {}

    private static final class Turn {
        final Semaphore go = new Semaphore(0);
        boolean started;
        boolean ended;

        @Nullable
        Wait waiting;
        /** Under the turn's lock, so that an interrupt cannot reach the thread's next work. */
        @Nullable
        Thread thread;
    }

    @SuppressWarnings("ReachabilityFenceUsage") // The cleanup only keeps the mapping for as long as the arena lives.
    KernelExecution(KernelProgram program, int dpu, Supervisor supervisor) {
        this.program = program;
        this.dpu = dpu;
        this.supervisor = supervisor;
        MemorySegment mapped = program.hardware().memory(dpu, DpuMemory.WRAM);
        wram = mapped.reinterpret(access, _ -> Reference.reachabilityFence(mapped));
        mram = program.hardware().memory(dpu, DpuMemory.MRAM);
        mutexHolders = new int[program.layout().mutexes()];
        arrivals = new long[program.layout().barriers()];
        heapTop = program.heapStart();
        turns = new Turn[program.layout().tasklets()];
        Arrays.setAll(turns, _ -> new Turn());
    }

    @Override
    public Optional<String> run() {
        turns[0].started = true;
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
                id = next >= 0 && !handTo(next) ? next : -1;
            }
        } catch (Stopped _) {
            // The reason has been noted.
        } catch (RuntimeException | Error e) {
            stop("the device could not go on: " + e);
        }
    }

    private void runTasklet(int id) {
        checkRunning();
        Turn turn = turns[id];
        synchronized (turn) {
            turn.thread = Thread.currentThread();
        }
        try {
            program.kernel().run(new KernelTasklet(this, id));
        } catch (Stopped e) {
            throw e;
        } catch (Exception | Error e) {
            throw fault(id, "threw " + e + placeOf(e.getStackTrace()));
        } finally {
            synchronized (turn) {
                turn.thread = null;
                Thread.interrupted();
            }
        }
        turn.ended = true;
    }

    /** Returns the next tasklet that can run, or -1 if all have ended. Sleeps while only the host can change that. */
    private int pickAfter(int id) {
        while (true) {
            checkRunning();
            boolean anyLeft = false;
            boolean hostCanHelp = false;
            for (int step = 1; step <= turns.length; step++) {
                int candidate = (id + step) % turns.length;
                Wait wait = turns[candidate].waiting;
                if (!turns[candidate].ended) {
                    if (wait == null || wait.over.getAsBoolean()) {
                        return candidate;
                    }
                    anyLeft = true;
                    hostCanHelp |= wait.onHost;
                }
            }
            if (!anyLeft) {
                return -1;
            }
            if (hostCanHelp) {
                sleep(FIFO_SLEEP_NS);
            } else {
                stop("its tasklets are deadlocked: " + describeWaits());
            }
        }
    }

    private String describeWaits() {
        StringJoiner waits = new StringJoiner(", ");
        for (int id = 0; id < turns.length; id++) {
            Wait wait = turns[id].waiting;
            if (wait != null) {
                waits.add("tasklet " + id + " waits for " + wait.what);
            }
        }
        return waits.toString();
    }

    /** Passes the turn on. Returns false if that tasklet has no thread yet, and the caller must give it one. */
    private boolean handTo(int id) {
        current = id;
        if (turns[id].started) {
            turns[id].go.release();
            return true;
        }
        turns[id].started = true;
        return false;
    }

    /** Lets the others run until the wait is over; with none, once. */
    void giveWay(int id, @Nullable Wait wait) {
        turns[id].waiting = wait;
        int next = pickAfter(id);
        if (next != id) {
            if (!handTo(next)) {
                fork(next);
            }
            turns[id].go.acquireUninterruptibly();
            checkRunning();
        }
        turns[id].waiting = null;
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
        if (++pauses > 2 * turns.length) {
            pauses = 0;
            sleep(PAUSE_SLEEP_NS);
        }
        giveWay(id, null);
        VarHandle.fullFence();
    }

    private void sleep(long timeoutNs) {
        supervisor.setAsleep(true);
        try {
            boolean _ = program.hardware().doorbell(dpu).tryAcquire(timeoutNs, TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
            // A halt, which the caller looks for.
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
    Stopped fault(int id, String what) {
        stop("tasklet " + id + " " + what);
        return new Stopped();
    }

    private void stop(String reason) {
        if (fault.compareAndSet(null, reason)) {
            for (Turn turn : turns) {
                turn.go.release();
            }
        }
    }

    /** Names the innermost frame that is the kernel's own. */
    static String placeOf(StackTraceElement[] frames) {
        for (StackTraceElement frame : frames) {
            if (frame.getModuleName() == null
                    && !frame.getClassName().startsWith(KernelExecution.class.getPackageName())) {
                return " at %s.%s(%s:%d)"
                        .formatted(
                                frame.getClassName(),
                                frame.getMethodName(),
                                frame.getFileName(),
                                frame.getLineNumber());
            }
        }
        return "";
    }

    @Override
    public String place() {
        int id = current;
        synchronized (turns[id]) {
            Thread thread = turns[id].thread;
            return "tasklet " + id + (thread == null ? "" : placeOf(thread.getStackTrace()));
        }
    }

    @Override
    public void halt() {
        stop("it was halted");
        program.hardware().doorbell(dpu).release();
        Turn turn = turns[current];
        synchronized (turn) {
            if (turn.thread != null) {
                turn.thread.interrupt();
            }
        }
    }

    @Override
    public void cutOff() {
        try {
            access.close();
        } catch (IllegalStateException _) {
            // The kernel has lent its WRAM to a native call. The mapping stays for as long as it can be reached.
        }
    }
}
