package dev.yonder.transport.verbs;

import dev.yonder.linux.Doorbell;
import dev.yonder.spi.BackendThreads;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Makes and connects queue pairs on threads of its own, since that waits for the firmware and, on RoCE, for up to a second of
 * address resolution. One thread at a time calls it.
 */
final class Connector {
    private static final int MAX_THREADS = 16;

    /** Rings when a step has ended. */
    final Doorbell doorbell = new Doorbell();

    private final ProtectionDomain domain;
    private final CompletionChannel channel;
    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
    private final ThreadPoolExecutor pool;

    /** One step on a connection, which owns that until it is taken. */
    static final class Step {
        private final CompletableFuture<ReliableConnection> result = new CompletableFuture<>();

        /** Returns null while it runs. */
        @Nullable
        ReliableConnection take() throws IOException {
            if (!result.isDone()) {
                return null;
            } else if (result.isCompletedExceptionally()) {
                throw new IOException(result.exceptionNow().getMessage());
            }
            return result.resultNow();
        }

        /** Frees the connection, now or when the step ends. Not after it has been taken. */
        void abandon() {
            if (!result.cancel(false) && !result.isCompletedExceptionally()) {
                result.resultNow().destroy();
            }
        }
    }

    private interface Action {
        void run(ReliableConnection connection) throws IOException;
    }

    Connector(ProtectionDomain domain, CompletionChannel channel) throws IOException {
        this.domain = domain;
        this.channel = channel;
        ThreadFactory plain = BackendThreads.newPool("yonder-verbs-connect").getThreadFactory();
        pool = new ThreadPoolExecutor(
                MAX_THREADS, MAX_THREADS, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), work -> {
                    threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
                    Thread thread = plain.newThread(work);
                    threads.add(thread);
                    return thread;
                });
        pool.allowCoreThreadTimeOut(true);
    }

    Step make() {
        return start(null, _ -> {});
    }

    Step connect(ReliableConnection made, Hello peer) {
        return start(made, connection -> connection.connect(peer));
    }

    Step makeLoopback() {
        return start(null, connection -> connection.connect(connection.hello));
    }

    private Step start(@Nullable ReliableConnection made, Action action) {
        Step step = new Step();
        pool.execute(() -> run(step, made, action));
        return step;
    }

    private void run(Step step, @Nullable ReliableConnection made, Action action) {
        ReliableConnection connection = made;
        boolean handedOver = false;
        try {
            if (!step.result.isCancelled()) {
                connection = made != null ? made : new ReliableConnection(domain, channel);
                action.run(connection);
                handedOver = step.result.complete(connection);
            }
        } catch (IOException e) {
            step.result.completeExceptionally(e);
        } catch (RuntimeException | Error e) {
            step.result.completeExceptionally(new IOException(e.toString()));
        }
        doorbell.ring();
        if (connection != null && !handedOver) {
            connection.destroy();
        }
    }

    /** Waits for the steps that have begun. All must have been taken or abandoned. */
    void close() {
        pool.close();
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException _) {
            // They have left the pool, and end by themselves.
            Thread.currentThread().interrupt();
        }
        doorbell.close();
    }
}
