package dev.yonder.itests.dpu;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.dpu.Executables.load;
import static dev.yonder.itests.dpu.Executables.main;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.assertSays;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.benchmarks.dpu.assembler.Assembler;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The contract for executables on the software device, and how their launches end. */
class ExecutableTest extends DpuContract {
    private static final String COUNT_FOR_EVER = ".again:; add r1, r1, 1; addc r0, r0, 0, true, .again";

    ExecutableTest() {
        super(Target.EXECUTABLE);
    }

    @Override
    Job start() {
        return Job.start(1, LITTLE_DIRECT_MEMORY);
    }

    @Test
    void aFaultNamesItsTaskletItsAddressAndItsCause() {
        check(rig -> {
            Map<String, String> causes = new LinkedHashMap<>();
            causes.put("fault 2", "raised fault 2 (division by zero)");
            causes.put("fault 77", "raised fault 77");
            causes.put("hash r0, r1, r2", "executed 'hash', whose result UPMEM has not published");
            causes.put("hash.u d0, r1, 3, z", "executed 'hash'");
            causes.put(
                    "lw r0, zero, 65536", "had a memory fault: it accessed 4 bytes at WRAM address 0x10000, outside");
            causes.put("sb lneg, 0, 1", "had a memory fault: it accessed 1 byte at WRAM address 0xffffffff, outside");
            causes.put(
                    "sd zero, 4, d0",
                    "had a memory fault: it accessed 8 bytes at WRAM address 0x4, which is not a multiple of 8");
            causes.put(
                    "lhu r0, one, 0",
                    "had a memory fault: it accessed 2 bytes at WRAM address 0x1, which is not a multiple of 2");
            causes.put(
                    "lw r0, s5, 12",
                    "had a memory fault: it accessed 4 bytes at WRAM address 0x1c, which reaches the bound 0x20");
            causes.put(
                    "sb s5, 16, r0",
                    "had a memory fault: it accessed 1 byte at WRAM address 0x20, which reaches the bound 0x20");
            causes.put("add s0, s5, 65520", "moved the safe pointer 0x200010 by 65520, out of WRAM");
            causes.put("sub s0, s5, s6", "moved the safe pointer 0x200010 by -65528, out of WRAM");
            causes.put(
                    "ldma r6, r0, 1", "had a DMA fault: it moved 16 bytes at WRAM address 0xfff8, and WRAM has 65536");
            causes.put(
                    "sdma r0, r7, 0",
                    "had a DMA fault: it moved 8 bytes at MRAM address 0xfffffff8, and MRAM has 67108864");
            causes.put(
                    "ldmai r6, r0, 0", "had a DMA fault: it moved 8 bytes at IRAM address 0xfff8, and IRAM has 32768");
            causes.put("boot zero, 64", "used run bit 64, and the chip has 64");
            causes.forEach((instruction, cause) -> {
                load(rig.set, main(3, """
                        move r5, 0x200010; move r6, 65528; move r7, -1
                        lw r0, zero, result
                        jz r0, . + 4
                        jneq id, 2, . + 3
                        move r0, 0
                        """ + instruction));
                rig.dpu(5).copyTo("result", 0, longs(1));
                DpuException fault = assertDpuError(DpuError.DPU_FAULT, rig.set::launch);
                assertSays(fault, ": tasklet 2 at 0x80000058 (main+0x38) " + cause);
                assertEquals(OptionalInt.of(5), fault.dpu());
                assertEquals(Optional.empty(), rig.dpu(4).fault());
            });
            load(rig.set, main(1, "jump 100"));
            assertSays(
                    assertDpuError(DpuError.DPU_FAULT, rig.dpu(0)::launch),
                    "tasklet 0 at 0x80000320 executed 0x000000000000, which is no published instruction");
            load(rig.set, main(1, "nop;" + "x".repeat(5000) + ":; fault 4"));
            assertSays(assertDpuError(DpuError.DPU_FAULT, rig.dpu(0)::launch), "(" + "x".repeat(200) + "+0x0)");
            load(rig.set, main(1, "jump 4096"));
            assertSays(assertDpuError(DpuError.DPU_FAULT, rig.dpu(0)::launch), "at 0x80008000 left the IRAM");
        });
    }

    @Test
    void theLogFormatsWhatPrintfWroteAlsoBeforeAFault() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            String record = "%-5s%+.3d%lx%c%6.2f%s%h\0" + "\303\251\0" + "\377\377\377\377" + "\1\0\0\0\0\0\0\200" + "%"
                    + "\0\0\0\0\0\0\370\77" + "\n\0" + "....";
            load(dpu, Executables.withLog(main(1, "call r21, zero, print; call r21, zero, print; fault 3"), record));
            assertEquals("", dpu.log());
            assertDpuError(DpuError.DPU_FAULT, dpu::launch);
            assertEquals("é   -0018000000000000001%  1.50\n%h".repeat(2), dpu.log());

            load(dpu, Executables.withLog(main(1, "call r21, zero, print"), "%s%s\0cut\0off here"));
            dpu.launch();
            assertEquals("cutoff here", dpu.log());
            load(dpu, Executables.withLog(main(1, "call r21, zero, print"), "%s%s\0cut\0no end."));
            dpu.launch();
            assertEquals("cut", dpu.log());

            load(dpu, Executables.withLog(main(1, "sw zero, __stdout_buffer_state + 4, 1"), "%c\0x"));
            dpu.launch();
            assertDpuError(DpuError.LOG_BUFFER_TOO_SMALL, dpu::log);
            load(dpu, Executables.withLog(main(1, "sw zero, __stdout_buffer_state, -8"), "%c\0x"));
            dpu.launch();
            assertDpuError(DpuError.LOG_FORMAT, dpu::log);
            load(dpu, main(1, "nop"));
            assertDpuError(DpuError.LOG_CONTEXT_MISSING, dpu::log);
        });
    }

    @Test
    void executablesAndKernelsShareALaunch() {
        check(rig -> {
            rig.dpu(1).load(new Probe());
            rig.set.launch();
            assertEquals(
                    List.of("sum 0\n", "sum 0\n"),
                    List.of(rig.dpu(0).log(), rig.dpu(1).log()));
            assertTrue(rig.dpu(0).statistics().isPresent());
            assertEquals(Optional.empty(), rig.dpu(1).statistics());
            rig.load(rig.set);
            assertEquals(Optional.empty(), rig.dpu(0).statistics());
        });
    }

    @Test
    void programsThatNeverEndTimeOutAloneAndKeepTheirMemory() {
        check(rig -> {
            try (DpuSet set = rig.allocate(4, "launchTimeoutMs=300")) {
                List<String> programs =
                        List.of(COUNT_FOR_EVER, "jump .", "acquire zero, 1, nz, .", "sw zero, result, 100");
                set.dpus().forEach(dpu -> load(dpu, main(2, "sw zero, result, 7;" + programs.get(dpu.index()))));
                Request<Void> launch = set.launchAsync();
                rig.set.launch();
                assertDpuError(DpuError.TIMEOUT, launch::await);
                List<Dpu> dpus = set.dpus();
                assertSays(
                        dpus.get(0).fault().orElseThrow(),
                        "still running after launchTimeoutMs=300, with tasklet 0 at");
                assertSays(dpus.get(1).fault().orElseThrow(), "tasklet 0 at 0x80000028 (main+0x8), tasklet 1 at");
                assertSays(dpus.get(2).fault().orElseThrow(), "300, with tasklet 1 at 0x80000028 (main+0x8)");
                assertEquals(Optional.empty(), dpus.get(3).fault());
                assertEquals(7, read(dpus.get(0), "result"));
                rig.load(set);
                set.launch();
            }
        });
    }

    @Test
    void aLaunchThatTheHostCannotHelpFailsAsSoonAsItRepeats() {
        check(rig -> {
            try (DpuSet set = rig.allocate(1, "launchTimeoutMs=" + Integer.MAX_VALUE)) {
                for (String stuck : List.of(
                        "acquire zero, 1, nz, .",
                        ".poll:; acquire zero, 1, nz, .; lw r0, zero, result; release zero, 1, nz, . + 1; jz r0, .poll")) {
                    load(set, main(5, stuck));
                    assertSays(assertDpuError(DpuError.TIMEOUT, set::launch), "in a deadlock or an endless loop");
                }
            }
        });
    }

    @Test
    void aLoopThatChangesOnlyMemoryOrWaitsForTheClockIsNotEndless() {
        check(rig -> {
            Dpu dpu = rig.dpu(0);
            String clearing = "move r0, 0; move r1, 0; add zero, r0, 0;" + "nop;".repeat(48);
            for (String step : List.of(
                    "lw r0, zero, result; add r0, r0, 1; sw zero, result, r0",
                    "ldma r2, r2, 0; lw r0, zero, result; add r0, r0, 1; sw zero, result, r0; sdma r2, r2, 0; sw zero, result, 0",
                    "time r0; lsr r0, r0, 4")) {
                // Among the nops, the registers are the same in every pass.
                load(
                        dpu,
                        main(
                                1,
                                "move r0, 3; time_cfg zero, r0; .again:;" + step + "; lsr r1, r0, 12, nz, .end;"
                                        + clearing + "nop;".repeat(4) + "jump .again; .end:; sw zero, result, r0"));
                dpu.copyTo("__sys_used_mram_end", 0, longs(0));
                dpu.launch();
                assertEquals(4096, read(dpu, "result"), step);
            }
        });
    }

    @Test
    void aTaskletSeesWhatAnotherStoresOnlyBriefly() {
        check(rig -> {
            for (int nops = 0; nops < 9; nops++) {
                load(rig.set, main(2, """
                        jnz id, .reader
                        .writer:
                            sw zero, result, 1; lw r0, zero, result + 8; sw zero, result, 0
                            %s
                            jz r0, .writer
                            jump r23
                        .reader:
                            lw r0, zero, result; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; jz r0, .reader
                            sw zero, result + 8, 1
                        """.formatted("nop;".repeat(nops))));
                rig.dpu(0).launch();
                assertArrayEquals(new byte[] {1, 0, 0, 0}, read(rig.dpu(0), "result", 8, 4));
            }
        });
    }

    @Test
    void abandoningStopsEndlessProgramsAndLeavesNoThreadInThem() {
        check(rig -> {
            DpuSet set = rig.allocate(64, "launchTimeoutMs=0");
            load(set, main(16, "sw zero, result, 1; lw r2, zero, result + 8; jnz r2, .;" + COUNT_FOR_EVER));
            set.ranks().getFirst().copyTo("result", 8, longs(1));
            Request<Void> launch = set.launchAsync();
            long[] started = new long[1];
            Await.until("the last DPU runs too", () -> {
                set.dpus().getLast().prepare(MemorySegment.ofArray(started));
                set.push(Direction.FROM_DPU, "result", 0, 8, TransferFlag.PARALLEL);
                return started[0] == 1;
            });
            rig.set.launch();
            assertFalse(launch.isDone());
            set.abandon();
            assertFails(ErrorCode.CLOSED, launch::await);
            Await.until("no thread is in the device", () -> !Rig.anyThreadIsIn("dev.yonder.backend.soft."));
        });
    }

    @Test
    void dpusThatPollSleepUntilTheHostWrites() {
        check(rig -> {
            Assembler polling = main(
                    16, ".poll:; call r22, zero, look; jz r0, .poll; jump r23; look:; lw r0, zero, result; jump r22");
            load(rig.set, polling);
            Request<Void> launch = rig.set.launchAsync();
            rig.set.call((_, _) -> {}, CallbackFlag.PARALLEL);
            for (int write = 0; write < 3; write++) {
                rig.set.broadcast("result", 8, longs(write), TransferFlag.PARALLEL);
                Await.until("every worker waits", ExecutableTest::everyWorkerWaits);
            }
            assertFalse(launch.isDone());
            rig.set.broadcast("result", 0, longs(1), TransferFlag.PARALLEL);
            launch.await();
        });
    }

    private static boolean everyWorkerWaits() {
        List<StackTraceElement[]> workers = Thread.getAllStackTraces().values().stream()
                .filter(stack ->
                        Stream.of(stack).anyMatch(frame -> frame.getClassName().endsWith("ExecutableScheduler")))
                .toList();
        return !workers.isEmpty()
                && workers.stream().allMatch(stack -> stack[0].getMethodName().startsWith("wait"));
    }
}
