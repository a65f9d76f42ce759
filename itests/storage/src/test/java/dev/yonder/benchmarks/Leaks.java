package dev.yonder.benchmarks;

import dev.yonder.harness.Await;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;

/** Lends the swap benchmark's count of class loaders, threads, descriptors and mappings to a test's rank. */
public final class Leaks {
    private final Census start = take();

    /** Returns what there is more of than at the start, once what is on its way out has had time to go. */
    public String growth() {
        boolean _ = Await.within(
                Duration.ofSeconds(30), () -> take().growthSince(start).isEmpty());
        return take().growthSince(start);
    }

    private static Census take() {
        try {
            return Census.take();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
