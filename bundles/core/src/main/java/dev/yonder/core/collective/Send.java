package dev.yonder.core.collective;

import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A send that could not end in its call: it has no room yet, or is long. The caller holds the progress lock unless noted. */
final class Send implements Progress.Condition {
    final LocalContext context;
    final MemorySegment source;
    final int target;
    final int tag;

    /** Null for a blocking call. */
    private final @Nullable Promise<@Nullable Void> promise;

    /** A long one's number, once it has been offered. */
    long offer;

    long sentBytes;

    /** Whether its last fragment found no room, with this credit. */
    boolean blocked;

    long spentCredit;

    /** Whether it could go on, but only on the thread that its source is confined to. */
    volatile boolean needsOwner;

    volatile boolean ended;

    @Nullable
    Fault fault;

    Send(LocalContext context, MemorySegment source, int target, int tag, @Nullable Promise<@Nullable Void> promise) {
        this.context = context;
        this.source = source;
        this.target = target;
        this.tag = tag;
        this.promise = promise;
    }

    /** Any thread: says whether its caller has something to do. */
    @Override
    public boolean holds() {
        return ended || needsOwner;
    }

    boolean isAsync() {
        return promise != null;
    }

    /** After it has failed. */
    Fault describeLoss() {
        Fault cause = Objects.requireNonNull(fault);
        return cause.with(
                cause.code(),
                "a message of %d bytes with tag %d did not reach rank %d: %s"
                        .formatted(source.byteSize(), tag, target, cause.text()));
    }

    void end(@Nullable Fault failure) {
        context.contexts.messageCounts.end(0);
        if (failure != null) {
            context.contexts.messageCounts.fail(failure.code(), failure.text());
        }
        fault = failure;
        ended = true;
        if (promise != null && failure != null) {
            context.contexts.peers.reported.add(failure);
            promise.fail(failure);
        } else if (promise != null) {
            promise.complete(null);
        }
    }
}
