package dev.yonder.itests.windows;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Accumulates stay exact while a rank goes over to vector instructions, and in a JVM that has none to go over to. */
class VectorTest {
    /** No whole number of vectors, and more than one lock's chunk. */
    private static final int COUNT = 8192 + 3;

    @Test
    void shouldGoOverToVectorsUnderLoad() {
        try (Job job = start()) {
            accumulateUntil(job, "SUM of INT32 now uses vector instructions");
            job.finish().succeeded();
        }
    }

    @Test
    void shouldKeepThePlainLoopWithoutTheModule() {
        try (Job job = start("--jvm-option=--limit-modules=java.se,jdk.jfr,jdk.management,jdk.unsupported")) {
            accumulateUntil(job, "reductions use a plain loop");
            assertThat(job.launcher().err()).doesNotContain("now uses vector");
            job.finish().succeeded();
        }
    }

    private static Job start(String... more) {
        return Job.start(
                1,
                Stream.concat(Stream.of(Sandbox.OPTIMISED, "--set", "log.level=info"), Stream.of(more))
                        .toArray(String[]::new));
    }

    private static void accumulateUntil(Job job, String logged) {
        Await.until("the rank logs '" + logged + "'", () -> {
            job.on(0, VectorTest::accumulate);
            return job.launcher().err().contains(logged);
        });
        job.on(0, VectorTest::accumulate);
    }

    private static void accumulate(Rank rank) {
        int rounds = 50;
        try (Window window = Window.allocate(rank.communicator(), 4L * (COUNT + 2));
                Arena arena = Arena.ofConfined();
                Epoch _ = window.lockAll()) {
            MemorySegment source =
                    arena.allocateFrom(JAVA_INT, IntStream.rangeClosed(1, COUNT).toArray());
            for (int round = 0; round < rounds; round++) {
                window.accumulate(source, DataType.INT32, ReduceOp.SUM, 0, 4);
            }
            window.flush(0);
            for (int i = 0; i < COUNT + 2; i++) {
                assertEquals(i <= COUNT ? rounds * i : 0, window.memory().getAtIndex(JAVA_INT, i));
            }
        }
    }
}
