package dev.yonder.backend.soft;

import dev.yonder.spi.BackendThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;

/** Spreads a rank's large transfer over a few cores, since one cannot use all of the memory's bandwidth. Thread-safe. */
final class ParallelCopier {
    private static final long BYTES_PER_THREAD = 2 << 20;

    private final int maxThreads = Math.min(4, Runtime.getRuntime().availableProcessors());
    private final ThreadPoolExecutor threads = BackendThreads.newPool("yonder-dpu-copy");

    /** Returns or throws only once no thread copies any more. */
    void forEach(List<Integer> dpus, long bytesEach, IntConsumer copy) {
        AtomicInteger next = new AtomicInteger();
        Runnable copyRemaining = () -> {
            for (int i; (i = next.getAndIncrement()) < dpus.size(); ) {
                copy.accept(dpus.get(i));
            }
        };
        long threadCount = Math.min(Math.min(maxThreads, dpus.size()), dpus.size() * bytesEach / BYTES_PER_THREAD);
        List<CompletableFuture<Void>> helpers = new ArrayList<>();
        try {
            while (helpers.size() + 1 < threadCount) {
                helpers.add(CompletableFuture.runAsync(copyRemaining, threads));
            }
            copyRemaining.run();
        } finally {
            await(helpers);
        }
    }

    /** Throws what a helper threw, as the calling thread would have. */
    private static void await(List<CompletableFuture<Void>> helpers) {
        try {
            CompletableFuture.allOf(helpers.toArray(CompletableFuture<?>[]::new))
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** Makes idle threads exit at once. */
    void close() {
        threads.setKeepAliveTime(1, TimeUnit.MILLISECONDS);
    }
}
