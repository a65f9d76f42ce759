package dev.yonder.backend.soft;

import dev.yonder.spi.BackendThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;

/** Spreads a rank's large transfer over a few cores, since one cannot use all of the memory's bandwidth. Thread-safe. */
final class Copiers {
    private static final long BYTES_PER_THREAD = 2 << 20;

    private final int mostThreads = Math.min(4, Runtime.getRuntime().availableProcessors());
    private final ThreadPoolExecutor threads = BackendThreads.newPool("yonder-dpu-copy");

    /** Returns or throws only once no thread copies any more. */
    void forEach(List<Integer> dpus, long bytesEach, IntConsumer copy) {
        AtomicInteger next = new AtomicInteger();
        Runnable share = () -> {
            for (int i; (i = next.getAndIncrement()) < dpus.size(); ) {
                copy.accept(dpus.get(i));
            }
        };
        long wanted = Math.min(Math.min(mostThreads, dpus.size()), dpus.size() * bytesEach / BYTES_PER_THREAD);
        List<CompletableFuture<Void>> helpers = new ArrayList<>();
        try {
            while (helpers.size() + 1 < wanted) {
                helpers.add(CompletableFuture.runAsync(share, threads));
            }
            share.run();
        } finally {
            CompletableFuture.allOf(helpers.toArray(CompletableFuture<?>[]::new))
                    .join();
        }
    }

    /** Lets idle threads end at once. */
    void close() {
        threads.setKeepAliveTime(1, TimeUnit.MILLISECONDS);
    }
}
