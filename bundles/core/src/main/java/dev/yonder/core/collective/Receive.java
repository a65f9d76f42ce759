package dev.yonder.core.collective;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Message;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.Mailbox;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One receive, from its call to its end. The caller holds the progress lock unless noted. */
final class Receive implements Progress.Condition {
    final LocalContext context;

    /** Null for any origin. */
    final @Nullable Mailbox from;

    /** A serial, or {@code ANY}. */
    final int origin;

    final int tag;

    /** Null while it waits for its allocator. */
    @Nullable
    MemorySegment destination;

    /** Null for a blocking call. */
    @Nullable
    Promise<Message> promise;

    /** The lease of an async call. */
    @Nullable
    Object owner;

    /** The message that it has matched. Any thread may test it for null. */
    volatile @Nullable Arrival arrival;

    boolean posted;
    volatile boolean ended;

    @Nullable
    Fault fault;

    /** Whether parts are waiting for the thread that the destination is confined to. */
    volatile boolean hasKeptParts;

    private @Nullable ArrayDeque<Part> kept;
    private long received;

    private record Part(Fragment fragment, long offset) {}

    private record Received(int origin, int tag, MemorySegment data) implements Message {}

    Receive(LocalContext context, @Nullable MemorySegment destination, @Nullable Mailbox from, int tag) {
        this.context = context;
        this.destination = destination;
        this.from = from;
        this.origin = from == null ? Communicator.ANY : from.peer();
        this.tag = tag;
    }

    boolean matches(int source, int messageTag) {
        return (origin < 0 || origin == source) && (tag < 0 || tag == messageTag);
    }

    /** Any thread: says whether it has found its message, or has ended without one. */
    boolean isMatched() {
        return arrival != null || ended;
    }

    @Override
    public boolean holds() {
        return isMatched() || (from != null && from.hasFragment());
    }

    /** Fails if its destination cannot take a message, and says whether it can. */
    boolean admits(Arrival message) {
        MemorySegment into = destination;
        if (into != null && into.byteSize() < message.length) {
            end(new Fault(
                    ErrorCode.INVALID_ARGUMENT,
                    "the message from rank %d with tag %d has %d bytes, but the destination has %d; it can still be received"
                            .formatted(
                                    context.rankOf(message.source()), message.tag, message.length, into.byteSize())));
        } else if (into != null && !into.scope().isAlive()) {
            end(closed());
        }
        return !ended;
    }

    private static Fault closed() {
        return new Fault(ErrorCode.CLOSED, "the destination of a receive was closed before it was filled");
    }

    /** Takes the next bytes of its message, and says whether they were the last. It has changed nothing if it throws. */
    boolean take(Fragment part) {
        MemorySegment into = Objects.requireNonNull(destination);
        long left = Objects.requireNonNull(arrival).length - received;
        if (part.length() > left) {
            fault = new Fault(ErrorCode.PROTOCOL_ERROR, "a message is longer than its sender said");
        } else if (into.isAccessibleBy(Thread.currentThread())) {
            copy(part, into, received);
        } else {
            keep(part);
        }
        received += part.length();
        return part.length() >= left;
    }

    private void copy(Fragment part, MemorySegment into, long offset) {
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            part.copyTo(into, offset);
        } catch (IllegalStateException | InternalError _) {
            Buffers.restoreInterrupt(interrupted);
            fault = closed();
        }
    }

    private void keep(Fragment part) {
        if (kept == null) {
            kept = new ArrayDeque<>();
        }
        kept.add(new Part(part.keep(), received));
        hasKeptParts = true;
    }

    /** On the destination's own thread, with the progress lock held or after the end. */
    void storeKeptParts() {
        for (Part part; kept != null && (part = kept.peek()) != null; kept.remove()) {
            part.fragment.copyTo(Objects.requireNonNull(destination), part.offset);
        }
        hasKeptParts = false;
    }

    void end(@Nullable Fault failure) {
        fault = fault != null ? fault : failure;
        if (fault != null) {
            context.contexts.messageCounts.fail(fault.code(), fault.text());
        }
        ended = true;
        if (promise != null && fault != null) {
            context.contexts.peers.reported.add(fault);
            promise.fail(fault);
        } else if (promise != null) {
            promise.complete(message());
        }
    }

    /** Any thread, after an end with no fault. */
    Message message() {
        Arrival message = Objects.requireNonNull(arrival);
        MemorySegment into = Objects.requireNonNull(destination);
        return new Received(
                context.rankOf(message.source()),
                message.tag,
                into.byteSize() == message.length ? into : into.asSlice(0, message.length));
    }
}
