package dev.yonder.itests.dpu;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.longs;
import static dev.yonder.itests.dpu.Rig.random;
import static dev.yonder.itests.dpu.Rig.read;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.ErrorCode;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.harness.Job;
import dev.yonder.launcher.job.JobControl;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Runs the binding on UPMEM's own library and simulator. The property {@code yonder.test.upmem.sdk} names an installed SDK
 * 2020.3 that has the prebuilt programs in {@code example_code}.
 */
class RealSdkTest {
    @Test
    void theSimulatorRunsThePrebuiltPrograms() {
        String sdk = System.getProperty("yonder.test.upmem.sdk", "");
        assumeTrue(!sdk.isEmpty(), "needs the UPMEM SDK: set yonder.test.upmem.sdk");
        try (Job job = Job.start(1, "--set", TestDouble.SETTING + "=" + sdk)) {
            job.on(0, rank -> {
                Path examples = Path.of(sdk, "example_code");
                try (DpuSet set = DpuSet.allocate(rank.yonder(), 3, "backend=simulator");
                        Arena own = rank.yonder().newArena()) {
                    set.load(examples.resolve("checksum_example/checksum"));
                    assertEquals(new DpuSymbol("QUERY", DpuMemory.MRAM, 0, 65_536), set.symbol("QUERY"));
                    assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> set.symbol("absent"));
                    assertDpuError(DpuError.INVALID_MRAM_ACCESS, () -> set.copyTo("QUERY", 4, longs(1)));

                    set.dpus().forEach(dpu -> dpu.prepare(own.allocateFrom(JAVA_BYTE, random(dpu.index(), 65_536))));
                    set.pushAsync(Direction.TO_DPU, "QUERY", 0, 65_536);
                    set.launchAsync();
                    set.call((group, _) -> group.dpus()
                            .forEach(dpu -> assertEquals(Rig.sum(random(dpu.index(), 65_536)), checksum(dpu))));

                    JobControl.of(Job.NAME).update("dpu-upmem");
                    assertArrayEquals(random(2, 65_536), read(set.dpus().getLast(), "QUERY", 0, 65_536));
                    byte[] ramp = new byte[65_536];
                    IntStream.range(0, ramp.length).forEach(i -> ramp[i] = (byte) i);
                    set.copyTo("QUERY", 0, MemorySegment.ofArray(ramp));
                    set.launch();
                    set.dpus().forEach(dpu -> assertEquals(0x7F8000, checksum(dpu)));
                    assertDpuError(DpuError.LOG_CONTEXT_MISSING, set.dpus().getFirst()::log);

                    assertDpuError(
                            DpuError.ELF_INVALID_FILE, () -> set.load(examples.resolve("checksum_example/checksum.c")));
                    set.load(MemorySegment.ofArray(
                            Files.readAllBytes(examples.resolve("helloworld_example/printf_example"))));
                    set.dpus().getLast().launch();
                    assertEquals(
                            IntStream.range(0, 32)
                                    .mapToObj("hello %02d=0x%<02x times\n"::formatted)
                                    .collect(Collectors.joining()),
                            set.dpus().getLast().log());
                }
                Rig.assertSays(
                        assertFails(ErrorCode.UNSUPPORTED, () -> DpuSet.allocateRanks(rank.yonder(), 1)),
                        "dpu_alloc_ranks");
            });
            job.finish().succeeded();
        }
    }

    private static long checksum(Dpu dpu) {
        int[] sum = new int[1];
        dpu.copyFrom("checksum", 0, MemorySegment.ofArray(sum));
        return sum[0];
    }
}
