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
 * Packs small requests into commands. A request leaves at once if no command is in flight, and otherwise with the next, which
 * goes when it is full or the last is answered. Callers hold this object's monitor, except for {@link #flush()}.
 */
final class Batches {
    private static final int BATCH_BYTES = 64 << 10;
    private static final int WINDOW = 8;
    private static final long RETRY_MS = 2;

    private final PluginClient client;
    private final HeldClient domain;
    private final Runnable addFlush;
    private final Deque<Sent> inFlight = new ArrayDeque<>();
    private final Failures failures = new Failures();
    private ByteBuffer batch = ByteBuffer.allocate(BATCH_BYTES);

    /** The threads with a request in the open batch, and the latest of them. */
    private final Set<Thread> requesters = new HashSet<>();

    private @Nullable Thread lastRequester;

    /** Whether the domain's stop will {@link #finish()} this. */
    private boolean held;

    /** Whether an answer or a timer will send the open batch. */
    private boolean followed;

    private record Sent(Request<byte[]> answer, List<Thread> requesters) {}

    /** Takes a domain's client, and what adds the request that makes the earlier ones visible. */
    Batches(PluginClient client, Runnable addFlush) {
        this.client = client;
        this.domain = (HeldClient) client;
        this.addFlush = addFlush;
    }

    /** Returns the open batch, with room for this many bytes of the calling thread's. Throws unless the domain is running. */
    ByteBuffer open(int bytes) {
        if (!held) {
            domain.hold(this::finish);
            held = true;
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
                    .answer
                    .toCompletableFuture()
                    .whenCompleteAsync((_, _) -> follow(), Thread::startVirtualThread);
        }
    }

    private synchronized void follow() {
        followed = false;
        sendIfIdle();
    }

    /** Waits until the earlier requests are visible, and throws the first failure that the calling thread has not been told. */
    void flush() {
        Failures.Failure mark = failures.mark();
        synchronized (this) {
            drain();
            Optional<Failures.Failure> failure = failures.tell(mark);
            if (failures.oldest().isEmpty()) {
                release();
            }
            failure.ifPresent(Failures.Failure::rethrow);
        }
    }

    /** For the domain's stop: as a flush, for all the threads that have not had theirs. */
    private synchronized void finish() {
        if (!held) {
            return;
        }
        try {
            drain();
        } finally {
            release();
        }
        failures.oldest().ifPresent(Failures.Failure::rethrow);
    }

    private void drain() {
        addFlush.run();
        send();
        while (!inFlight.isEmpty()) {
            collectOldest();
        }
    }

    private void release() {
        held = false;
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
