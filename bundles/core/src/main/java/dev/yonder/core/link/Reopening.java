package dev.yonder.core.link;

import dev.yonder.YonderException;
import dev.yonder.spi.BackendThreads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** A thread that closes a failed endpoint, and tries to open its transport again until it can or is stopped. */
final class Reopening {
    static final long RETRY_MS = 1000;

    private final CountDownLatch stopped = new CountDownLatch(1);
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    /** Both actions run without the progress lock. The second says whether it has succeeded. */
    Reopening(Runnable close, BooleanSupplier open) {
        ExecutorService thread = BackendThreads.newPool("yonder-reopen");
        thread.execute(() -> run(close, open));
        thread.shutdown();
    }

    private void run(Runnable close, BooleanSupplier open) {
        try {
            close.run();
            while (!stopped.await(RETRY_MS, TimeUnit.MILLISECONDS)) {
                if (open.getAsBoolean()) {
                    return;
                }
            }
        } catch (YonderException | InterruptedException _) {
            // The member has left, or its JVM is ending.
        } finally {
            ended.complete(true);
        }
    }

    /** Without the progress lock: stops it, and waits until it has done with the transport. */
    void stopAndWait() {
        stopped.countDown();
        ended.join();
    }
}
