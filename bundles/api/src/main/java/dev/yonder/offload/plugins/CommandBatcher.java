package dev.yonder.offload.plugins;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.internal.HeldClient;
import dev.yonder.offload.PluginClient;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Packs small requests into commands. A request is sent at once if no command is in flight. Otherwise it joins the open
 * batch, which is sent when it is full or the last command is answered. Callers hold this object's monitor, except for
 * {@link #flush()}.
 */
final class CommandBatcher {
    private static final int BATCH_BYTES = 64 << 10;
    private static final int WINDOW = 8;
    private static final long RETRY_MS = 2;

    private final PluginClient client;
    private final HeldClient domain;
    private final Runnable addFlush;
    private final Deque<Sent> inFlight = new ArrayDeque<>();
    private final FailureTracker failures = new FailureTracker();
    private ByteBuffer batch = ByteBuffer.allocate(BATCH_BYTES);

    /** The threads with a request in the open batch, and the latest of them. */
    private final Set<Thread> requesters = new HashSet<>();

    private @Nullable Thread lastRequester;

    /** Whether the domain's stop will {@link #finish()} this. */
    private boolean stopHookSet;

    /** Whether an answer or a timer will send the open batch. */
    private boolean sendScheduled;

    private record Sent(Request<byte[]> answer, List<Thread> requesters) {}

    /** {@code addFlush} appends the request that makes the earlier ones visible. */
    CommandBatcher(PluginClient client, Runnable addFlush) {
        this.client = client;
        this.domain = (HeldClient) client;
        this.addFlush = addFlush;
    }

    /** Returns the open batch, with room for this many bytes of the calling thread's. Throws unless the domain is running. */
    ByteBuffer open(int bytes) {
        if (!stopHookSet) {
            domain.hold(this::finish);
            stopHookSet = true;
        }
        if (batch.remaining() < bytes) {
            send();
            if (batch.capacity() < bytes) {
                batch = ByteBuffer.allocate(bytes);
            }
        }
        if (!Thread.currentThread().equals(lastRequester)) {
            lastRequester = Thread.currentThread();
            requesters.add(lastRequester);
        }
        return batch;
    }

    void sendIfIdle() {
        if (!sendScheduled && batch.position() > 0) {
            try {
                send();
            } catch (YonderException e) {
                if (e.code() != ErrorCode.LIMIT_EXCEEDED && e.code() != ErrorCode.INTERRUPTED) {
                    throw e;
                }
                // This client may have no command in flight whose answer would send the batch, so a timer does.
                sendScheduled = true;
                CompletableFuture.delayedExecutor(RETRY_MS, TimeUnit.MILLISECONDS, Thread::startVirtualThread)
                        .execute(this::sendScheduledBatch);
                return;
            }
            sendScheduled = true;
            var _ = inFlight.getLast()
                    .answer
                    .toCompletableFuture()
                    .whenCompleteAsync((_, _) -> sendScheduledBatch(), Thread::startVirtualThread);
        }
    }

    private synchronized void sendScheduledBatch() {
        sendScheduled = false;
        sendIfIdle();
    }

    /** Waits until earlier requests are visible, and throws the first failure not yet reported to this thread. */
    void flush() {
        FailureTracker.Failure mark = failures.mark();
        synchronized (this) {
            drain();
            Optional<FailureTracker.Failure> failure = failures.reportToCaller(mark);
            if (failures.oldest().isEmpty()) {
                release();
            }
            failure.ifPresent(FailureTracker.Failure::rethrow);
        }
    }

    /** Called by the domain's stop. Flushes on behalf of all the threads that have not flushed. */
    private synchronized void finish() {
        if (!stopHookSet) {
            return;
        }
        try {
            drain();
        } finally {
            release();
        }
        failures.oldest().ifPresent(FailureTracker.Failure::rethrow);
    }

    private void drain() {
        addFlush.run();
        send();
        while (!inFlight.isEmpty()) {
            collectOldest();
        }
    }

    private void release() {
        stopHookSet = false;
        domain.release();
    }

    private void send() {
        if (batch.position() == 0) {
            return;
        }
        while (inFlight.size() >= Math.min(WINDOW, client.maxTasks())) {
            collectOldest();
        }
        inFlight.add(new Sent(client.submit(Arrays.copyOf(batch.array(), batch.position())), List.copyOf(requesters)));
        requesters.clear();
        lastRequester = null;
        batch = batch.capacity() == BATCH_BYTES ? batch.clear() : ByteBuffer.allocate(BATCH_BYTES);
    }

    private void collectOldest() {
        Sent oldest = inFlight.getFirst();
        try {
            oldest.answer.await();
        } catch (YonderException e) {
            if (e.code() == ErrorCode.INTERRUPTED) {
                throw e;
            }
            failures.add(e, oldest.requesters);
        }
        inFlight.removeFirst();
    }
}
