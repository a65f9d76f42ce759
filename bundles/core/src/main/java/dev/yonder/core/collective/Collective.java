package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.memory.Elements;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Port;
import dev.yonder.core.route.Target;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * One collective call on one rank.
 *
 * <p>Every kind starts with the same dissemination rounds, whose messages name the call. So ranks that disagree still
 * exchange messages, all of them learn of it within those rounds, and the context stays usable. Small data travels in
 * those rounds; large data follows down a binomial tree, a slice at a time.
 */
final class Collective {
    private static final long SLICE_BYTES = 4 << 20;
    /** Up to this many bytes from all ranks together, an allreduce gathers them. */
    private static final long GATHERED_REDUCE_BYTES = 32 << 10;

    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    private final Context context;
    private final Contexts contexts;
    private final String call;
    private final Context.Purpose purpose;
    private final long sequence;
    private final int rank;
    private final int size;
    private final List<Target> written = new ArrayList<>();
    private String conflict = "";
    /** Whether the rounds have shown every rank a mismatch. */
    private boolean mismatched;
    /** Numbers the phases, which all ranks go through alike. */
    private int phase;

    private Collective(Context context, String call, Context.Purpose purpose) {
        this.context = context;
        this.contexts = context.contexts;
        this.call = call;
        this.purpose = purpose;
        this.sequence = context.sequence;
        this.rank = context.rank();
        this.size = context.size();
    }

    static void run(Context context, String call, Context.Purpose purpose, Consumer<Collective> body) {
        context.turn.lock();
        try {
            context.noteUser();
            new Collective(context, call, purpose).runOnce(body);
        } finally {
            context.turn.unlock();
        }
    }

    private void runOnce(Consumer<Collective> body) {
        try {
            Fault fault = context.firstFailure();
            fault = fault != null ? fault : contexts.breakage(context.id, sequence);
            if (fault != null) {
                throw fault.exception();
            }
            body.accept(this);
            push();
        } catch (RuntimeException | Error e) {
            if (!(e instanceof YonderException failure && isKnownToAll(failure))) {
                context.abandon("rank " + contexts.roster.rank() + " could not finish " + call + ": " + e.getMessage());
            }
            throw e;
        } finally {
            context.sequence = sequence + 1;
        }
    }

    private boolean isKnownToAll(YonderException failure) {
        return failure.code() == ErrorCode.PEER_FAILED
                ? !contexts.roster.isDisputed(failure.peer().orElse(-1))
                : mismatched;
    }

    /** Sees this rank's messages out of the process, so that they count even if it ends at once. */
    private void push() {
        for (Target target : written) {
            try {
                target.flushLocal();
            } catch (YonderException e) {
                // A peer that has failed needs no message.
                if (e.code() != ErrorCode.PEER_FAILED) {
                    throw e;
                }
            }
        }
        written.clear();
    }

    void synchronise() {
        gather(NOTHING);
    }

    /** Returns every rank's block, starting with this rank's and going round. */
    private MemorySegment gather(MemorySegment mine) {
        long length = mine.byteSize();
        MemorySegment blocks =
                MemorySegment.ofArray(new byte[Math.toIntExact(length * size)]).copyFrom(mine);
        phase++;
        for (int distance = 1; distance < size; distance *= 2) {
            MemorySegment passed = blocks.asSlice(0, Math.min(distance, size - distance) * length);
            send((rank - distance + size) % size, conflict.isEmpty() ? passed : NOTHING);
            int source = (rank + distance) % size;
            Mailbox.Letter letter = receive(source);
            if (conflict.isEmpty()) {
                conflict = letter.call().equals(call)
                        ? letter.conflict()
                        : "rank %d called %s, while rank %d called %s"
                                .formatted(contexts.roster.rank(), call, context.worldRank(source), letter.call());
            }
            if (conflict.isEmpty()) {
                blocks.asSlice(distance * length).copyFrom(letter.payload());
            }
        }
        if (!conflict.isEmpty()) {
            push();
            mismatched = true;
            throw new YonderException(ErrorCode.COLLECTIVE_MISMATCH, conflict);
        }
        return blocks;
    }

    private long blockOf(int member, long length) {
        return (member - rank + size) % size * length;
    }

    void allgather(MemorySegment source, MemorySegment destination) {
        inSlices(source.byteSize(), Math.max(1, SLICE_BYTES / size), (at, length) -> {
            MemorySegment blocks = gather(source.asSlice(at, length));
            for (int member = 0; member < size; member++) {
                MemorySegment.copy(
                        blocks, blockOf(member, length), destination, member * source.byteSize() + at, length);
            }
        });
    }

    void broadcast(MemorySegment buffer, int root) {
        inSlices(buffer.byteSize(), SLICE_BYTES, (at, length) -> {
            synchronise();
            spread(buffer.asSlice(at, length), root);
        });
    }

    void allreduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        inSlices(source.byteSize(), SLICE_BYTES, (at, length) -> {
            MemorySegment result = destination.asSlice(at, length);
            if (length * size <= GATHERED_REDUCE_BYTES) {
                MemorySegment blocks = gather(source.asSlice(at, length));
                MemorySegment.copy(blocks, blockOf(0, length), result, 0, length);
                for (int member = 1; member < size; member++) {
                    Elements.reduce(type, op, blocks, blockOf(member, length), result, 0, length);
                }
            } else {
                synchronise();
                reduceToFirst(result.copyFrom(source.asSlice(at, length)), type, op);
                spread(result, 0);
            }
        });
    }

    private void reduceToFirst(MemorySegment partial, DataType type, ReduceOp op) {
        phase++;
        for (int bit = 1; bit < size; bit *= 2) {
            if ((rank & bit) != 0) {
                send(rank - bit, partial);
                return;
            }
            if (rank + bit < size) {
                Elements.reduce(type, op, receive(rank + bit).payload(), 0, partial, 0, partial.byteSize());
            }
        }
    }

    private void spread(MemorySegment buffer, int root) {
        phase++;
        int place = (rank - root + size) % size;
        if (place != 0) {
            buffer.copyFrom(receive((place - Integer.highestOneBit(place) + root) % size)
                    .payload());
        }
        for (int bit = Math.max(1, 2 * Integer.highestOneBit(place)); place + bit < size; bit *= 2) {
            send((place + bit + root) % size, buffer);
        }
    }

    private interface SliceStep {
        void run(long at, long length);
    }

    /** Runs at least once, so that an empty buffer still synchronises. */
    private void inSlices(long total, long sliceBytes, SliceStep step) {
        long at = 0;
        do {
            push();
            step.run(at, Math.min(sliceBytes, total - at));
            at += sliceBytes;
        } while (at < total);
    }

    private void send(int member, MemorySegment payload) {
        Target target = contexts.routes.target(context.worldRank(member));
        target.send(
                Port.COLLECTIVE, context.id, new Mailbox.Letter(call, conflict, payload).encode(sequence, phase), null);
        written.add(target);
    }

    private Mailbox.Letter receive(int member) {
        Mailbox.Key key = new Mailbox.Key(context.id, sequence, phase, context.worldRank(member));
        Fault fault = context.await(member, () -> contexts.mailbox.has(key), call, purpose, false, true);
        if (fault != null) {
            throw fault.exception();
        }
        return contexts.mailbox.take(key);
    }
}
