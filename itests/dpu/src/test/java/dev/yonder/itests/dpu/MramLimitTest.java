package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Rig.assertDpuError;
import static dev.yonder.itests.dpu.Rig.assertSays;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import dev.yonder.harness.Job;
import dev.yonder.harness.LimitedGroup;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Programs that write a byte to each page of more MRAM than their control group allows. */
class MramLimitTest {
    private static final long LIMIT = 512 << 20;

    private static final class Filling extends DpuKernel {
        Filling() {
            super(1);
        }

        @Override
        public void run(Tasklet tasklet) {
            MemorySegment word = tasklet.allocate(8);
            for (long at = 0; at < 64 << 20; at += 4096) {
                tasklet.write(word, tasklet.mramHeap(), at);
            }
        }
    }

    @Test
    void theLaunchFailsAndTheProcessLives() throws IOException {
        try (LimitedGroup group = new LimitedGroup(LIMIT);
                Job job = Job.startBehind(group.enter(), 1, "--jvm-option=-Xmx32m")) {
            job.on(0, rank -> {
                String filling = "sdma r0, r1, 0; add r1, r1, 4096; lsr zero, r1, 26, z, main";
                for (Consumer<DpuSet> load : List.<Consumer<DpuSet>>of(
                        set -> set.load(new Filling()), set -> Executables.load(set, Executables.main(1, filling)))) {
                    try (DpuSet set = DpuSet.allocate(rank.yonder(), 16, "backend=soft")) {
                        load.accept(set);
                        assertSays(assertDpuError(DpuError.ALLOCATION, set::launch), "limit of " + LIMIT + " bytes");
                    }
                }
            });
            job.finish().succeeded();
        }
    }
}
