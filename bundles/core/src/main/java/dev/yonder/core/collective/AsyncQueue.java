package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * One context's async collectives, which run in order. Progress takes a small one through its rounds. A helper thread takes over
 * one that is large, has waited long or has gone wrong, and finishes it as a blocking call would. The caller holds the progress lock unless noted.
 */
final class AsyncQueue {
    static final int LIMIT = 65_536;

    private final LocalContext context;
    private final Collective collective;
    private final AsyncQueues asyncQueues;
    private final ArrayDeque<Entry> entries = new ArrayDeque<>();
    private volatile int count;

    // Of the first entry.
    private boolean started;
    private boolean small;
    private boolean waitedATick;
    private boolean withHelper;

    /** One call, whose buffers any thread may use. */
    record Entry(
            Algorithm algorithm,
            MemorySegment source,
            MemorySegment destination,
            long each,
            int root,
            @Nullable DataType type,
            ReduceOp op,
            Promise<@Nullable Void> promise) {}

    AsyncQueue(LocalContext context, Collective collective) {
        this.context = context;
        this.collective = collective;
        this.asyncQueues = context.contexts.asyncQueues;
    }

    /** Any thread. Once it is true, the calls no longer use the context's {@link Collective}. */
    boolean isEmpty() {
        return count == 0;
    }

    void add(Entry entry) {
        if (count == LIMIT) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED, "a communicator has at most " + LIMIT + " async collectives under way");
        }
        entries.add(entry);
        context.contexts.collectiveCounts.addQueued(1);
        count = entries.size();
        if (count == 1) {
            asyncQueues.add(this);
            advance();
        }
    }

    /** Returns how many calls have ended. */
    int advance() {
        int ended = 0;
        while (!withHelper && !entries.isEmpty()) {
            Entry entry = entries.getFirst();
            boolean interrupted = Thread.currentThread().isInterrupted();
            try {
                if (!advance(entry)) {
                    break;
                }
                endFirst(null);
            } catch (IllegalStateException | InternalError e) {
                Buffers.restoreInterrupt(interrupted);
                endFirst(fail(e));
            } catch (RuntimeException | Error e) {
                endFirst(fail(e));
            }
            ended++;
        }
        return ended;
    }

    private boolean advance(Entry entry) {
        if (!started) {
            started = true;
            long length = entry.algorithm == Algorithm.BARRIER ? Collective.NO_LENGTH : entry.each;
            collective.begin(entry.algorithm.call, length, entry.root, entry.type, entry.op, WaitKind.COLLECTIVE);
            small = collective.start(entry.algorithm, entry.source, entry.each);
        }
        if (!collective.rounds.advance()) {
            return false;
        }
        if (!small || collective.rounds.hasConflict() || collective.steps.hasUnsent()) {
            handOver();
            return false;
        }
        entry.algorithm.store(collective, entry.destination, (int) entry.each);
        collective.end();
        return true;
    }

    /** Hands a call that has waited a tick to a helper, since only a blocking wait finds out why a step may never come. */
    void tick() {
        if (started && !withHelper && waitedATick) {
            handOver();
        }
        waitedATick = started;
    }

    boolean isWithHelper() {
        return withHelper;
    }

    private void handOver() {
        Entry entry = entries.getFirst();
        boolean inRounds = small;
        asyncQueues.runOnHelper(() -> {
            Fault fault = finish(entry, inRounds);
            context.contexts.engine.run(() -> {
                endFirst(fault);
                advance();
            });
        });
        withHelper = true;
    }

    /** On the helper thread: returns why the call failed, or null. */
    private @Nullable Fault finish(Entry entry, boolean inRounds) {
        try {
            collective.finish(entry.algorithm, inRounds, entry.source, entry.destination, entry.each);
            collective.end();
            return null;
        } catch (RuntimeException | Error e) {
            return fail(e);
        }
    }

    private Fault fail(Throwable thrown) {
        YonderException failure = thrown instanceof YonderException known
                ? known
                : new YonderException(
                        thrown instanceof OutOfMemoryError ? ErrorCode.NO_RESOURCES : ErrorCode.CLOSED,
                        "its buffers could not be used: " + thrown);
        return Fault.of((YonderException) collective.fail(failure));
    }

    private void endFirst(@Nullable Fault fault) {
        Entry entry = entries.removeFirst();
        context.contexts.collectiveCounts.addQueued(-1);
        started = false;
        waitedATick = false;
        withHelper = false;
        count = entries.size();
        if (fault == null) {
            entry.promise.complete(null);
        } else {
            entry.promise.fail(fault);
        }
    }
}
