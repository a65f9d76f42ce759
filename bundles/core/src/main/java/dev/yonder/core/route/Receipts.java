package dev.yonder.core.route;

import dev.yonder.core.Fault;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Outbox;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** One route's {@link FollowUp}s that are sent by themselves, in order. The caller holds the progress lock unless noted. */
public final class Receipts {
    private final Queue<FollowUp> unsent = new ArrayDeque<>(0);
    private final Queue<FollowUp> sent = new ArrayDeque<>(0);
    private volatile long begun;
    private volatile long ended;

    void add(FollowUp message) {
        unsent.add(message);
        begun = ended + unsent.size() + sent.size();
    }

    boolean hasUnsent() {
        return !unsent.isEmpty();
    }

    boolean hasSent() {
        return !sent.isEmpty();
    }

    /** Any thread: returns how many have not ended. */
    public long open() {
        long done = ended;
        return begun - done;
    }

    /** Without the progress lock: waits until those that have been added have ended. */
    void awaitAll(ProgressEngine engine) {
        long goal = begun;
        engine.await(() -> ended >= goal);
    }

    void sendTo(Outbox outbox) {
        for (FollowUp next; (next = unsent.peek()) != null; sent.add(unsent.remove())) {
            long head = Frame.head(FrameKind.MESSAGE, false, next.body.length);
            outbox.addCopy(head, next.port, 0, 1, MemorySegment.ofArray(next.body), 0, next.body.length);
        }
    }

    void onReceipt(@Nullable Fault fault) throws ProtocolException {
        if (sent.isEmpty()) {
            throw new ProtocolException("a receipt for no message");
        }
        end(sent.remove(), fault);
    }

    void failAll(Fault whyUnsent, Fault whySent) {
        while (!sent.isEmpty()) {
            end(sent.remove(), whySent);
        }
        while (!unsent.isEmpty()) {
            end(unsent.remove(), whyUnsent);
        }
    }

    private void end(FollowUp message, @Nullable Fault fault) {
        try {
            message.end(fault);
        } finally {
            ended = begun - unsent.size() - sent.size();
        }
    }
}
