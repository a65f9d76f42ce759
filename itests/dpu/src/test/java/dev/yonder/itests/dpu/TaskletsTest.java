package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Executables.load;
import static dev.yonder.itests.dpu.Executables.main;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.benchmarks.dpu.assembler.Assembler;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuStatistics;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** How the tasklets of an executable share a DPU: locks, waits, DMA and time. */
class TaskletsTest extends OneJob {
    /**
     * Semaphores as UPMEM's runtime builds its own, and its barriers and handshakes: a tasklet queues itself under a lock and
     * stops, and another resumes it, trying until it has stopped. Both functions take the address in r0 and return to r22. A
     * semaphore has its count, how many have queued, how many have left, and then a ring of 32 ids.
     */
    private static final String SEMAPHORES = """
            take:
                acquire zero, 200, nz, .
                lw r1, r0, 0; add r1, r1, -1; sw r0, 0, r1
                jges r1, 0, .unlock
                lw r1, r0, 4; and r2, r1, 31; add r1, r1, 1; sw r0, 4, r1
                add r2, r2, r0; sb_id r2, 12, 0
                release zero, 200, nz, . + 1
                nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop
                stop
                jump r22
            give:
                acquire zero, 200, nz, .
                lw r1, r0, 0; add r1, r1, 1; sw r0, 0, r1
                jgts r1, 0, .unlock
                lw r1, r0, 8; and r2, r1, 31; add r1, r1, 1; sw r0, 8, r1
                add r2, r2, r0; lbu r2, r2, 12
                resume r2, 0, nz, .
            .unlock:
                release zero, 200, nz, . + 1
                jump r22
            """;

    private static final int SEMAPHORE_BYTES = 64;

    TaskletsTest() {
        super(Target.EXECUTABLE);
    }

    private static int[] run(Dpu dpu, Assembler program, int words) {
        load(dpu, program);
        dpu.launch();
        int[] result = new int[words];
        dpu.copyFrom("result", 0, MemorySegment.ofArray(result));
        return result;
    }

    private static Assembler counting(String lock, String unlock) {
        return main(24, """
                move r5, 500
                .again:
                    %s
                    lw r0, zero, result; add r0, r0, 1; sw zero, result, r0
                    %s
                    add r5, r5, -1, nz, .again
                """.formatted(lock, unlock));
    }

    @Test
    void aMutexLosesNoUpdateAndARaceRepeatsExactly() {
        check(rig -> {
            // The two addresses give the same bit, which is the exclusive or of their two low bytes.
            Assembler locked = counting("acquire zero, 0x0305, nz, .", "release one, 5, nz, . + 1");
            assertArrayEquals(new int[] {24 * 500}, run(rig.dpu(0), locked, 1));
            Assembler trying = counting(".try:; acquire zero, 9, z, . + 2; jump .try", "release zero, 9, nz, . + 1");
            assertArrayEquals(new int[] {24 * 500}, run(rig.dpu(0), trying, 1));

            int lossy = run(rig.dpu(0), counting("nop", "nop; nop"), 1)[0];
            assertTrue(lossy > 0 && lossy < 24 * 500, "a missing mutex shows: " + lossy);
            DpuStatistics took = rig.dpu(0).statistics().orElseThrow();
            load(rig.set, counting("nop", "nop; nop"));
            rig.set.launchAsync().await();
            for (Dpu dpu : rig.set.dpus()) {
                assertEquals(
                        List.of((long) lossy, took),
                        List.of(read(dpu, "result"), dpu.statistics().orElseThrow()));
            }
        });
    }

    @Test
    void taskletsThatSpinOnAMutexGetItInTurn() {
        check(rig -> {
            int[] order = run(rig.dpu(0), main(5, """
                    move r5, 4
                    .again:
                        acquire zero, 0, nz, .
                        lw r0, zero, result + 80; sw_id r0, result, 0; add r0, r0, 4; sw zero, result + 80, r0
                        sdma r1, r1, 0
                        release zero, 0, nz, . + 1
                        add r5, r5, -1, nz, .again
                    """), 20);
            assertArrayEquals(IntStream.range(0, 20).map(turn -> turn % 5).toArray(), order);
        });
    }

    @Test
    void handshakesAndABarrierOrderTaskletsThatStopAndResume() {
        check(rig -> {
            // The last tasklet starts a chain of sums, which the first ends. Then it lets all of them read the total.
            int[] result = run(
                    rig.dpu(0),
                    main(24, """
                            lsl r10, id, 6
                            jeq id, NR_TASKLETS + -1, .add
                            add r0, r10, handshakes; call r22, zero, take
                            .add:
                            lw r11, id4, result + 4; add r11, id, r11; sw id4, result, r11
                            jz id, .open
                            add r0, r10, handshakes + -64; call r22, zero, give
                            move r0, barrier; call r22, zero, take
                            jump .read
                            .open:
                            move r12, NR_TASKLETS + -1
                            move r0, barrier; call r22, zero, give
                            add r12, r12, -1, nz, . + -2
                            .read:
                            lw r11, zero, result; sw id4, result + 128, r11
                            """)
                            .data("handshakes", new byte[24 * SEMAPHORE_BYTES])
                            .data("barrier", new byte[SEMAPHORE_BYTES])
                            .code(SEMAPHORES),
                    56);
            for (int id = 0; id < 24; id++) {
                assertEquals(List.of(IntStream.range(id, 24).sum(), 276), List.of(result[id], result[32 + id]));
            }
        });
    }

    @Test
    void aSemaphoreAdmitsAsManyAsItHasPermits() {
        check(rig -> {
            byte[] threePermits = Arrays.copyOf(new byte[] {3}, SEMAPHORE_BYTES);
            // The result is how many are inside, the most that ever were, and how many have left.
            int[] result =
                    run(rig.dpu(0), main(16, """
                            move r0, permits; call r22, zero, take
                            acquire zero, 1, nz, .
                            ld d2, zero, result; add r3, r3, 1
                            jgeu r2, r3, . + 2; move r2, r3
                            sd zero, result, d2
                            release zero, 1, nz, . + 1
                            move r4, 1000; add r4, r4, -1, nz, .
                            acquire zero, 1, nz, .
                            lw r3, zero, result; add r3, r3, -1; sw zero, result, r3
                            lw r3, zero, result + 8; add r3, r3, 1; sw zero, result + 8, r3
                            release zero, 1, nz, . + 1
                            move r0, permits; call r22, zero, give
                            """).data("permits", threePermits).code(SEMAPHORES), 3);
            assertArrayEquals(new int[] {0, 3, 16}, result);
        });
    }

    @Test
    void runBitsStartAndStopTaskletsAndCarryNotifications() {
        check(rig -> {
            int[] result = run(rig.dpu(0), new Assembler(2).host("result", 32).code("""
                    jnz id, .other
                    read_run zero, 1, nz, .wrong
                    boot zero, 1, nz, .wrong
                    boot zero, 1, z, .wrong                 // It is running, so it does not start again.
                    read_run zero, 40, z, .                 // Its notification.
                    clr_run zero, 40, z, .wrong
                    read_run zero, 40, nz, .wrong
                    clr_run one, 0, z, .wrong               // It is spinning.
                    boot zero, 1, nz, .wrong
                    read_run zero, 1, nz, .
                    resume zero, 1, nz, .wrong
                    stop
                    .wrong:
                    fault 3
                    .other:
                    lw r0, zero, result; add r0, r0, 1; sw zero, result, r0
                    jeq r0, 2, .second
                    acquire zero, 0, nz, .wrong
                    resume zero, 40
                    acquire zero, 0, nz, .
                    .second:
                    stop true, . + 2
                    fault 3
                    sw zero, result + 4, 5
                    clr_run id, 0
                    fault 3
                    """), 2);
            assertArrayEquals(new int[] {2, 5}, result);
        });
    }

    @Test
    void aDmaDropsLowAddressBitsTakesItsSizeFromTwoPlacesAndLoadsCode() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            byte[] overlay = new Assembler(1).code("sw zero, 32, 99; jump r22").instructions();
            load(dpu, main(1, """
                            move r0, 0x02000007 + result; move r1, data + 13
                            ldma r0, r1, 255                // (2 + 255) mod 256 + 1 units of 8 bytes
                            move r0, 8000; move r1, overlay
                            ldmai r0, r1, 1
                            call r22, zero, 1000
                            move r0, result; move r1, copy + 7
                            sdma r0, r1, 4
                            """).mram("overlay", overlay).mram("data", 32).mram("copy", 48));
            dpu.copyTo("data", 0, longs(1, 2, 3, 4));
            dpu.copyTo("copy", 0, longs(-1, -1, -1, -1, -1, -1));
            dpu.launch();
            long[] copy = new long[6];
            dpu.copyFrom("copy", 0, MemorySegment.ofArray(copy));
            assertArrayEquals(new long[] {2, 3, 0, 0, 99, -1}, copy);
        });
    }

    @Test
    void estimatesCyclesFromThePipelineAndTheDmaEngine() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            for (int tasklets : new int[] {1, 11, 22}) {
                DpuStatistics shorter = took(dpu, tasklets, "move r0, 1000; add r0, r0, -1, nz, .");
                DpuStatistics longer = took(dpu, tasklets, "move r0, 2000; add r0, r0, -1, nz, .");
                assertEquals(1000L * tasklets, longer.instructions() - shorter.instructions());
                assertEquals(1000L * Math.max(11, tasklets), longer.estimatedCycles() - shorter.estimatedCycles());
            }
            assertEquals(new DpuStatistics(5, 55), took(dpu, 1, "nop"));
            assertEquals(new DpuStatistics(5, 44 + 77 + 1024), took(dpu, 1, "ldma r0, r0, 255"));
            assertEquals(new DpuStatistics(5, 44 + 61 + 4), took(dpu, 1, "sdma r0, r0, 0"));
            long queued = took(dpu, 16, "ldma r0, r0, 255").estimatedCycles();
            assertTrue(queued > 16 * 1101 && queued < 16 * 1101 + 100, "one transfer at a time: " + queued);
        });
    }

    private static DpuStatistics took(Dpu dpu, int tasklets, String code) {
        int[] _ = run(dpu, main(tasklets, code), 1);
        return dpu.statistics().orElseThrow();
    }

    /** Executes 1,600 instructions, with the {@code time_cfg} before it. */
    private static final String WORK = "move r9, 1598; add r9, r9, -1, nz, .;";

    @Test
    void thePerformanceCounterCountsInSixteensAndOutlivesALaunch() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            int[] result = run(dpu, main(1, """
                    time r0; sw zero, result, r0
                    move r1, 3; move r2, 5; move r3, 6; move r4, 4
                    time_cfg zero, r1; %1$s                 // cycles, from 0
                    time_cfg r5, r2; %1$s                   // instructions, from 0
                    time_cfg r6, r3; %1$s                   // nothing
                    time_cfg.u d10, r4, true, . + 2; fault 3  // instructions again
                    sw zero, result + 4, r5; sw zero, result + 8, r6; sd zero, result + 16, d10
                    """.formatted(WORK)), 6);
            assertArrayEquals(new int[] {0, 1100, 100, 0, 100, 0}, result);
            dpu.launch();
            assertEquals(100, (int) read(dpu, "result"));

            try (DpuSet v1b = rig.allocate(1, "chipId=0x42")) {
                int[] both =
                        run(v1b.dpus().getFirst(), main(1, """
                                move r1, 15; move r2, 12; move r3, 10
                                time_cfg zero, r1; %1$s
                                time_cfg zero, r2; %1$s
                                time_cfg zero, r3; time r5
                                time_cfg zero, r2; time r6
                                sw zero, result, r5; sw zero, result + 4, r6
                                """.formatted(WORK)).chip("v1B"), 2);
                assertArrayEquals(new int[] {1100, 100}, both);
            }
        });
    }
}
