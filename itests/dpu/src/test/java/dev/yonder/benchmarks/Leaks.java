package dev.yonder.benchmarks;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.harness.Await;
import java.io.IOException;

/** The swap benchmark's census of class loaders, threads, descriptors and mappings, for the tests of another package. */
public final class Leaks {
    private final Census start;

    /** Counts once the DPU threads have idled away. */
    public Leaks() throws IOException {
        Await.until(
                "the DPU threads have ended",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("yonder-dpu")));
        start = Census.take();
    }

    /** Fails if there is still more of anything at the deadline. */
    public void awaitNone() throws IOException {
        long startNs = System.nanoTime();
        String growth;
        do {
            growth = new Leaks().start.growthSince(start);
        } while (!growth.isEmpty() && System.nanoTime() - startNs < Await.DEADLINE.toNanos() / 4);
        assertEquals("", growth);
    }
}
