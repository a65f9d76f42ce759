package dev.yonder.backend.soft;

import dev.yonder.backend.soft.processor.Code;
import dev.yonder.backend.soft.processor.Fault;
import dev.yonder.backend.soft.processor.Processor;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuStatistics;
import dev.yonder.spi.dpu.DpuRun;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One DPU's launch of an executable, which runs in time slices. One thread owns it at a time. */
final class ExecutableExecution {
    /** About a millisecond of the host's time if all tasklets are busy. */
    private static final int LONGEST_SLICE_CYCLES = 1 << 18;
    /** Slices are short at the start and after a write of the host, so that all DPUs of a launch can answer soon. */
    private static final int FIRST_SLICE_CYCLES = 1 << 12;
    /** A stopped or paused JVM does not count against the time limit. */
    private static final long LONGEST_STEP_NS = 200_000_000;

    enum State {
        RUNNABLE,
        /** It loops without effect until the host writes to its WRAM. */
        WAITING,
        /** It has been reported to the run. */
        ENDED
    }

    private final Hardware hardware;
    private final int dpu;
    private final DpuRun run;
    private final AtomicReference<@Nullable Code> lastCode;
    private @Nullable Processor processor;
    private int sliceCycles = FIRST_SLICE_CYCLES;
    /** The time that it has run or waited since its start or the host's last write. */
    private long usedNs;

    /** @param lastCode what was decoded last for any DPU, which this one most likely has too */
    ExecutableExecution(DpuRun run, Hardware hardware, int dpu, AtomicReference<@Nullable Code> lastCode) {
        this.run = run;
        this.hardware = hardware;
        this.dpu = dpu;
        this.lastCode = lastCode;
    }

    void noteHostWrite() {
        usedNs = 0;
        sliceCycles = FIRST_SLICE_CYCLES;
        if (processor != null) {
            processor.noteHostWrite();
        }
    }

    /** Counts time against the limit. Returns whether the next slice will end the DPU. */
    boolean spend(long elapsedNs) {
        usedNs += Math.min(elapsedNs, LONGEST_STEP_NS);
        return usedNs > hardware.timeoutNs || run.isCanceled();
    }

    State runSlice() {
        try {
            if (run.isCanceled()) {
                return end(DpuError.TIMEOUT, "its set was freed");
            }
            long startNs = System.nanoTime();
            State state = advance(boot());
            boolean _ = spend(System.nanoTime() - startNs);
            return state;
        } catch (DpuException e) {
            return end(e.error(), e.detail());
        } catch (RuntimeException | Error e) {
            return end(DpuError.INTERNAL, "the device could not go on: " + e);
        }
    }

    private Processor boot() {
        Processor running = processor;
        if (running == null) {
            Processor.Memories memories = new Processor.Memories(
                    hardware.memory(dpu, DpuMemory.WRAM),
                    hardware.memory(dpu, DpuMemory.MRAM),
                    hardware.memory(dpu, DpuMemory.IRAM),
                    hardware.newMramMeter(dpu));
            Code code = Objects.requireNonNullElse(lastCode.get(), Code.NONE).updatedFrom(memories.iram());
            lastCode.set(code);
            boolean v1a = hardware.chip.equals(MachineSpec.V1A);
            Processor.Chip chip = new Processor.Chip(hardware.tasklets, v1a ? Long.SIZE : hardware.tasklets, !v1a);
            running = new Processor(chip, memories, code, hardware.performanceCounter(dpu));
            processor = running;
        }
        return running;
    }

    private State advance(Processor running) {
        if (usedNs > hardware.timeoutNs) {
            String limit = "it was still running after launchTimeoutMs=" + hardware.timeoutNs / 1_000_000;
            return end(DpuError.TIMEOUT, limit + ", with " + locateTasklets(running));
        }
        Processor.State state;
        try {
            state = running.run(sliceCycles);
        } catch (Fault fault) {
            return end(DpuError.DPU_FAULT, locate(fault.tasklet(), fault.pc()) + " " + fault.getMessage());
        }
        sliceCycles = Math.min(2 * sliceCycles, LONGEST_SLICE_CYCLES);
        if (state == Processor.State.STOPPED) {
            report();
            run.finish(dpu);
            return State.ENDED;
        }
        boolean loops = state == Processor.State.LOOPING;
        // The host cannot write during this launch, so the limit would only be waited for.
        if (loops && !run.allowsParallel() && hardware.timeoutNs != Long.MAX_VALUE) {
            return end(
                    DpuError.TIMEOUT,
                    "it is in a deadlock or an endless loop, and would pass launchTimeoutMs=%d, with %s"
                            .formatted(hardware.timeoutNs / 1_000_000, locateTasklets(running)));
        }
        return loops ? State.WAITING : State.RUNNABLE;
    }

    private State end(DpuError error, String detail) {
        report();
        run.fail(dpu, error, detail);
        return State.ENDED;
    }

    /** The set may be freed, or launched again, as soon as the run hears of the end. So this comes first. */
    private void report() {
        hardware.setWriteListener(dpu, null);
        if (processor != null) {
            processor.end();
            run.count(dpu, new DpuStatistics(processor.instructions(), processor.cycles()));
        }
    }

    private String locateTasklets(Processor running) {
        StringJoiner places = new StringJoiner(", ");
        running.programCounters().forEach((tasklet, pc) -> places.add(locate(tasklet, pc)));
        return places.toString();
    }

    private String locate(int tasklet, int pc) {
        return "tasklet " + tasklet + " at "
                + ExecutableProgram.resume(run.program(dpu)).locate(pc);
    }
}
