package dev.yonder.benchmarks.dpu;

import static dev.yonder.benchmarks.Work.check;

import dev.yonder.Yonder;
import dev.yonder.benchmarks.CaseResult;
import dev.yonder.benchmarks.dpu.assembler.Assembler;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuStatistics;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.function.Function;

/**
 * Measures how many instructions of an executable the software device runs in a second. The peer is the real DPU that the
 * device estimates, at 350 MHz. One DPU runs on one core.
 */
final class InterpreterCases {
    private static final int BLOCK_BYTES = 1024;
    private static final int BINS = 256;
    private static final double CYCLES_PER_MICROSECOND = 350;

    /**
     * Each tasklet reads blocks of words by DMA. For each word it calls a multiplication by steps, as compiled C does, mixes
     * the product, branches on the data, and counts it in a histogram of its own. It adds its 64-bit sum under a mutex.
     */
    private static final String PROGRAM = """
            main:
                lw r14, zero, length
                lsl r15, id, 10             // the block's place in MRAM
                add r16, r15, caches
                add r17, r15, histograms
                move r18, 0; move r19, 0
                jgeu r15, r14, .done
            .block:
                ldma r16, r15, 127
                move r20, r16
                add r21, r16, 1024
            .word:
                lw r2, r20, 0
                lbu r0, r20, 1
                call r22, zero, multiply
                lsr r3, r1, 15
                xor r3, r3, r1
                and zero, r3, 4, z, .count
                rol r3, r3, 7
                add r19, r19, r3
                addc r18, r18, 0
            .count:
                extub r4, r3
                lsl_add r4, r17, r4, 2
                lw r5, r4, 0
                add r5, r5, 1
                sw r4, 0, r5
                add r20, r20, 4
                jltu r20, r21, .word
                move r0, NR_TASKLETS
                lsl_add r15, r15, r0, 10
                jltu r15, r14, .block
            .done:
                acquire zero, 0, nz, .
                ld d0, zero, sum
                add r1, r1, r19
                addc r0, r0, r18
                sd zero, sum, d0
                release zero, 0, nz, . + 1
                jump r23
            multiply:
                move r1, 0
                mul_step d0, r2, d0, 0, z, .end; mul_step d0, r2, d0, 1, z, .end
                mul_step d0, r2, d0, 2, z, .end; mul_step d0, r2, d0, 3, z, .end
                mul_step d0, r2, d0, 4, z, .end; mul_step d0, r2, d0, 5, z, .end
                mul_step d0, r2, d0, 6, z, .end; mul_step d0, r2, d0, 7, z, .end
            .end:
                jump r22
            """;

    private final Yonder yonder;
    private final Function<Runnable, Double> medianNanos;

    InterpreterCases(Yonder yonder, Function<Runnable, Double> medianNanos) {
        this.yonder = yonder;
        this.medianNanos = medianNanos;
    }

    /** Takes the bytes that a launch reads, over all its DPUs. */
    void run(int bytes) {
        measure("interpret-1-tasklet", 1, 1, bytes);
        measure("interpret-16-tasklets", 1, 16, bytes);
        measure("interpret-8-dpus", 8, 16, bytes / 8);
    }

    private void measure(String name, int dpus, int tasklets, int bytes) {
        int[] input = new SplittableRandom(tasklets).ints(bytes / Integer.BYTES).toArray();
        byte[] executable = Assembler.withStartup(tasklets)
                .host("length", Long.BYTES)
                .host("sum", Long.BYTES)
                .data("caches", new byte[tasklets * BLOCK_BYTES])
                .data("histograms", new byte[tasklets * BINS * Integer.BYTES])
                .mram("input", bytes)
                .code(PROGRAM)
                .executable();
        try (DpuSet set = DpuSet.allocate(yonder, dpus, "backend=soft")) {
            set.load(MemorySegment.ofArray(executable));
            set.copyTo("input", 0, MemorySegment.ofArray(input));
            set.copyTo("length", 0, MemorySegment.ofArray(new long[] {bytes}));
            double nanos = medianNanos.apply(() -> {
                set.copyTo("sum", 0, MemorySegment.ofArray(new long[1]));
                set.launch();
            });
            long expected = sumOf(input);
            long[] sum = new long[1];
            for (Dpu dpu : set.dpus()) {
                dpu.copyFrom("sum", 0, MemorySegment.ofArray(sum));
                check(sum[0] == expected, name);
            }
            DpuStatistics each = set.dpus().getFirst().statistics().orElseThrow();
            double real = CYCLES_PER_MICROSECOND * (double) each.instructions() / (double) each.estimatedCycles();
            new CaseResult(
                            name,
                            "instr/us",
                            1000.0 * dpus * each.instructions() / nanos,
                            real,
                            "one real DPU, estimated")
                    .print();
        }
    }

    private static long sumOf(int[] input) {
        long sum = 0;
        for (int word : input) {
            int product = word * (word >>> 8 & 0xff);
            int mixed = product ^ product >>> 15;
            sum += (mixed & 4) == 0 ? 0 : Integer.toUnsignedLong(Integer.rotateLeft(mixed, 7));
        }
        return sum;
    }
}
