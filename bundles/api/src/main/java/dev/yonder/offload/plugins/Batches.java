package dev.yonder.offload.plugins;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.offload.PluginClient;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Packs small requests into commands. A request leaves at once if no command is in flight, and otherwise with the next, which
 * goes when it is full or the last is answered. Callers hold this object's monitor.
 */
final class Batches {
    private static final int BATCH_BYTES = 64 << 10;
    private static final int WINDOW = 8;
    private static final long RETRY_MS = 2;

    private final PluginClient client;
    private final Deque<Request<byte[]>> inFlight = new ArrayDeque<>();
    private ByteBuffer batch = ByteBuffer.allocate(BATCH_BYTES);
    private @Nullable YonderException firstFailure;

    /** Whether an answer or a timer will send the open batch. */
    private boolean followed;

    Batches(PluginClient client) {
        this.client = client;
    }

    /** Returns the open batch, with room for this many bytes. */
    ByteBuffer open(int bytes) {
        if (batch.remaining() < bytes) {
            send();
            if (batch.capacity() < bytes) {
                batch = ByteBuffer.allocate(bytes);
            }
        }
        return batch;
    }

    void sendIfIdle() {
        if (!followed && batch.position() > 0) {
            try {
                send();
            } catch (YonderException e) {

                if (e.code() != ErrorCode.LIMIT_EXCEEDED && e.code() != ErrorCode.INTERRUPTED) {
                    throw e;
                }
                // No answer of this client's may come to send the batch.
                followed = true;
                CompletableFuture.delayedExecutor(RETRY_MS, TimeUnit.MILLISECONDS, Thread::startVirtualThread)
                        .execute(this::follow);
                return;
            }
            followed = true;
            var _ = inFlight.getLast()
                    .toCompletableFuture()
                    .whenCompleteAsync((_, _) -> follow(), Thread::startVirtualThread);
        }
    }

    private synchronized void follow() {
        followed = false;
        try {
            sendIfIdle();
        } catch (YonderException e) {
            note(e);
        }
    }

    /** Sends the open batch, waits for every answer, and throws the first failure. */
    void finish() {
        send();
        while (!inFlight.isEmpty()) {
            collectOldest();
        }
        YonderException failure = firstFailure;
        firstFailure = null;
        if (failure != null) {
            throw new YonderException(failure.code(), String.valueOf(failure.getMessage()));
        }
    }

    private void send() {
        if (batch.position() == 0) {
            return;
        }
        while (inFlight.size() >= Math.min(WINDOW, client.maxTasks())) {
            collectOldest();
        }
        inFlight.add(client.submit(Arrays.copyOf(batch.array(), batch.position())));
        batch = batch.capacity() == BATCH_BYTES ? batch.clear() : ByteBuffer.allocate(BATCH_BYTES);
    }

    private void collectOldest() {
        Request<byte[]> oldest = inFlight.getFirst();
        try {
            oldest.await();
        } catch (YonderException e) {
            if (e.code() == ErrorCode.INTERRUPTED) {
                throw e;
            }
            note(e);
        }
        inFlight.removeFirst();
    }

    private void note(YonderException failure) {
        firstFailure = firstFailure == null ? failure : firstFailure;
    }
}
