package dev.yonder.itests.dpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import java.lang.foreign.MemorySegment;

/** The contract's program, which does one of four things. libdpu-double.c has the same in C, and {@link Executables} in assembly. */
public final class Probe extends DpuKernel {
    /** Adds up the first {@code length} bytes of {@code input} into {@code result}, and prints the sum. */
    static final long SUM = 0;

    static final long FAULT = 1;
    /** Waits until {@code gate} is not 0, and copies it to {@code result}. */
    static final long GATE = 2;
    /** Answers each pair of longs with the first doubled, until that is 0. */
    static final long ECHO = 3;

    static final int INPUT_BYTES = 1 << 20;

    private final DpuSymbol mode = wram("mode", 8);
    private final DpuSymbol length = wram("length", 8);
    private final DpuSymbol gate = wram("gate", 8);
    private final DpuSymbol result = wram("result", 8);
    private final DpuSymbol input = mram("input", INPUT_BYTES);
    private final Fifo in = inputFifo("in", 4, 16);
    private final Fifo out = outputFifo("out", 8, 16);
    private final Barrier together = barrier();

    public Probe() {
        super(3);
        DpuSymbol _ = wram("scratch", 256);
    }

    @Override
    public void run(Tasklet tasklet) {
        long chosen = tasklet.memory(mode).get(JAVA_LONG, 0);
        if (chosen == SUM) {
            sum(tasklet);
        } else if (tasklet.id() > 0) {
            return;
        } else if (chosen == FAULT) {
            tasklet.fault("as it was told");
        } else if (chosen == GATE) {
            while (tasklet.memory(gate).get(JAVA_LONG, 0) == 0) {
                tasklet.pause();
            }
            tasklet.memory(result).copyFrom(tasklet.memory(gate));
        } else {
            MemorySegment element = tasklet.allocate(16);
            for (tasklet.take(in, element); element.get(JAVA_LONG, 0) != 0; tasklet.take(in, element)) {
                element.set(JAVA_LONG, 0, 2 * element.get(JAVA_LONG, 0));
                tasklet.put(out, element);
            }
        }
    }

    private void sum(Tasklet tasklet) {
        MemorySegment total = tasklet.memory(result);
        total.fill((byte) 0);
        tasklet.await(together);
        long end = tasklet.memory(length).get(JAVA_LONG, 0);
        MemorySegment cache = tasklet.allocate(256);
        for (long at = tasklet.id() * 256L; at < end; at += tasklet.count() * 256L) {
            tasklet.read(input, at, cache);
            for (long i = 0; i < Math.min(256, end - at); i++) {
                total.set(JAVA_LONG, 0, total.get(JAVA_LONG, 0) + Byte.toUnsignedInt(cache.get(JAVA_BYTE, i)));
            }
        }
        tasklet.await(together);
        if (tasklet.id() == 0) {
            tasklet.print("sum " + total.get(JAVA_LONG, 0) + "\n");
        }
    }
}
