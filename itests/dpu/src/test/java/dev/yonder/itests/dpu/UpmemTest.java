package dev.yonder.itests.dpu;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.longs;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.ErrorCode;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuSet;
import dev.yonder.harness.Job;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The contract through the FFM binding, on the test double, and what is the binding's own. */
class UpmemTest extends DpuContract {
    UpmemTest() {
        super(Target.UPMEM);
    }

    @Override
    Job start() {
        return TestDouble.start(2025, LITTLE_DIRECT_MEMORY);
    }

    @Test
    void isTheDefaultAndRefusesJavaKernels() {
        check(rig -> {
            try (DpuSet set = DpuSet.allocate(rig.rank.yonder(), 1)) {
                assertEquals("upmem", set.backend());
                Rig.assertSays(assertDpuError(DpuError.ELF_INVALID_FILE, () -> set.load(new Probe())), "backend=soft");
                assertEquals(2, TestDouble.counter("open_sets"));
            }
            assertEquals(1, TestDouble.counter("open_sets"));
        });
    }

    @Test
    void aBadRangeNeverReachesTheLibrary() {
        check(rig -> {
            long before = TestDouble.counter("transfers");
            assertDpuError(DpuError.INVALID_MRAM_ACCESS, () -> rig.set.copyTo("input", 4, longs(1)));
            assertDpuError(DpuError.INVALID_SYMBOL_ACCESS, () -> rig.set.copyTo("mode", 8, longs(1)));
            assertEquals(before, TestDouble.counter("transfers"));
            rig.set.copyTo("mode", 0, longs(1));
            assertEquals(before + 12, TestDouble.counter("transfers"));
        });
    }

    @Test
    void onlyYondersMemoryGoesByAddress() {
        check(rig -> {
            try (Arena own = rig.rank.yonder().newArena();
                    Arena foreign = Arena.ofShared()) {
                for (Arena arena : List.of(own, foreign)) {
                    MemorySegment buffer = arena.allocate(64);
                    rig.set.prepare(buffer);
                    rig.set.push(Direction.TO_DPU, "input", 0, 64);
                    assertEquals(arena.equals(own), TestDouble.counter("last_buffer") == buffer.address());
                    long before = TestDouble.counter("scatters");
                    rig.set.scatterGather(Direction.TO_DPU, "input", 0, 64, _ -> List.of(buffer));
                    assertEquals(arena.equals(own) ? 2 : 0, TestDouble.counter("scatters") - before);
                }
            }
        });
    }

    @Test
    void olderSdksKeepTheirErrorNamesAndRefuseWhatTheyLack() {
        for (int sdk : new int[] {2023, 2020}) {
            try (Job old = TestDouble.start(sdk)) {
                Rig.check(old, Target.UPMEM, rig -> {
                    assertDpuError(DpuError.UNKNOWN_SYMBOL, () -> rig.set.symbol("absent"));
                    assertDpuError(DpuError.ELF_INVALID_FILE, () -> rig.set.load(longs(1)));
                    assertDpuError(DpuError.INVALID_PROFILE, () -> rig.allocate(1, "chipId=7"));
                    rig.dpu(3).copyTo("mode", 0, longs(Probe.FAULT));
                    assertEquals(
                            OptionalInt.of(3),
                            assertDpuError(DpuError.DPU_FAULT, rig.set.launchAsync()::await)
                                    .dpu());

                    assertLacks("dpu_fifo_push_xfer", () -> rig.set.linkInputFifo("in"));
                    assertLacks("DPU_XFER_PARALLEL", () -> Rig.open(rig.set));
                    Map<String, Executable> newer = Map.of(
                            "dpu_alloc_ranks",
                                    () -> DpuSet.allocateRanks(rig.rank.yonder(), 1)
                                            .close(),
                            "dpu_broadcast_to", () -> rig.set.broadcast("mode", 0, longs(0)),
                            "dpu_push_sg_xfer",
                                    () -> rig.set.scatterGather(
                                            Direction.TO_DPU, "input", 0, 8, _ -> List.of(longs(1))));
                    if (sdk == 2020) {
                        newer.forEach(UpmemTest::assertLacks);
                    } else {
                        assertAll(newer.values());
                    }
                });
            }
        }
    }

    private static void assertLacks(String name, Executable call) {
        Rig.assertSays(assertFails(ErrorCode.UNSUPPORTED, call), "has no " + name);
    }

    @Test
    void aLibraryThatCannotBeLoadedSaysWhyAndLeavesTheSoftwareDevice() {
        try (Job broken = Job.start(1, "--set", TestDouble.SETTING + "=" + TestDouble.source())) {
            broken.on(0, rank -> {
                Rig.assertSays(
                        assertFails(ErrorCode.NO_BACKEND, () -> DpuSet.allocate(rank.yonder(), 1, "backend=hw")),
                        "invalid ELF header");
                assertEquals("soft", DpuSet.allocate(rank.yonder(), 1).backend());
            });
            broken.finish().succeeded();
        }
    }
}
