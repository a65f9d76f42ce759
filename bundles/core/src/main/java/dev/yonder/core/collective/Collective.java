package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.Elements;
import dev.yonder.core.progress.Ending;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Port;
import dev.yonder.core.route.Target;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One collective call on one rank.
 *
 * <p>Every kind starts with the same dissemination rounds, whose messages name the call. So ranks that disagree still
 * exchange messages, all of them learn of it within those rounds, and the context stays usable. Small data travels in
 * those rounds; large data follows down a binomial tree, a slice at a time. A reduction always has that tree's grouping.
 */
final class Collective implements Ending {
    private static final long SLICE_BYTES = 4 << 20;
    /** Up to this many bytes from all ranks together, an allreduce gathers them. */
    private static final long GATHERED_REDUCE_BYTES = 32 << 10;

    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    private final Context context;
    private final Contexts contexts;
    private final String call;
    private final Purpose purpose;
    private final long sequence;
    private final int rank;
    private final int size;
    private final List<Target> written = new ArrayList<>();
    private String conflict = "";
    /** A world rank whose failure has led some member into a close or a shrink, or -1. It explains a conflict. */
    private int failed = -1;
    /** The first failure of one of this rank's messages. */
    private volatile @Nullable Fault unsent;
    /** Whether the rounds have shown every rank a mismatch. */
    private boolean mismatched;
    /** Numbers the phases, which all ranks go through alike. */
    private int phase;

    private Collective(Context context, String call, Purpose purpose) {
        this.context = context;
        this.contexts = context.contexts;
        this.call = call;
        this.purpose = purpose;
        this.sequence = context.sequence;
        this.rank = context.rank();
        this.size = context.size();
    }

    static void run(Context context, String call, Purpose purpose, Consumer<Collective> body) {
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
            Fault cause = purpose == Purpose.ENDING ? context.unhandledFailure() : null;
            failed = cause == null ? -1 : cause.peer();
            Fault fault = context.refusal();
            if (fault != null) {
                throw fault.exception();
            }
            body.accept(this);
            push();
        } catch (YonderException e) {
            // A message that was not sent breaks the context, but this rank knows the cause.
            Fault own = unsent;
            YonderException failure = own != null && e.code() == ErrorCode.COLLECTIVE_MISMATCH ? own.exception() : e;
            if (!isKnownToAll(failure)) {
                giveUp(failure.getMessage());
            }
            throw purpose == Purpose.ENDING ? failure : context.report(Fault.of(failure));
        } catch (RuntimeException | Error e) {
            giveUp(e.toString());
            throw e;
        } finally {
            context.sequence = sequence + 1;
        }
    }

    private boolean isKnownToAll(YonderException failure) {
        return switch (failure.code()) {
            case PEER_FAILED -> !contexts.roster.isDisputed(failure.peer().orElse(-1));
            case REVOKED -> true;
            default -> mismatched;
        };
    }

    private void giveUp(@Nullable String why) {
        context.breakFrom(sequence, "rank " + contexts.roster.rank() + " could not finish " + call + ": " + why);
    }

    @Override
    public void succeed(long result) {}

    /** Another rank waits for the message, and this one perhaps for the answer. A peer that has failed needs none. */
    @Override
    public void fail(Fault fault) {
        if (fault.code() != ErrorCode.PEER_FAILED && unsent == null) {
            unsent = fault;
            contexts.engine.post(() -> giveUp(fault.text()));
        }
    }

    /** Sees this rank's messages out of the process, so that they count even if it ends at once. */
    private void push() {
        written.forEach(Target::flushLocal);
        written.clear();
        Fault fault = unsent;
        if (fault != null) {
            throw fault.exception();
        }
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
            failed = Math.max(failed, letter.failed());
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
            throw mismatch().exception();
        }
        return blocks;
    }

    /** Every member comes here. After a failure they go on to close or shrink, which a broken context lets them do in any order. */
    private Fault mismatch() {
        mismatched = true;
        if (failed < 0) {
            return new Fault(ErrorCode.COLLECTIVE_MISMATCH, conflict);
        }
        Fault fault = new Fault(ErrorCode.PEER_FAILED, "rank " + failed + " failed, and then " + conflict, failed);
        contexts.breakages.spread(context, new Breakage(sequence, fault));
        return fault;
    }

    private long blockOf(int member, long length) {
        return (member - rank + size) % size * length;
    }

    void allgather(MemorySegment source, MemorySegment destination) {
        long each = source.byteSize();
        long sliceBytes = Math.max(1, SLICE_BYTES / size);
        boolean move = each > sliceBytes && overlap(source, destination);
        MemorySegment moved = move ? destination.asSlice(rank * each, each) : source;
        inSlices(each, sliceBytes, (at, length) -> {
            MemorySegment blocks = gather((at == 0 ? source : moved).asSlice(at, length));
            if (move && at == 0) {
                move(source, moved);
            }
            for (int member = 0; member < size; member++) {
                MemorySegment.copy(blocks, blockOf(member, length), destination, member * each + at, length);
            }
        });
    }

    /**
     * The result of one slice could overwrite the source of a later one. Such a source is first moved to where its result
     * goes, once the call is known to match.
     */
    private static boolean overlap(MemorySegment source, MemorySegment destination) {
        return source.asOverlappingSlice(destination).isPresent();
    }

    private static void move(MemorySegment from, MemorySegment to) {
        if (from.address() != to.address() || !from.heapBase().equals(to.heapBase())) {
            Copies.copy(from, 0, to, 0, from.byteSize());
        }
    }

    void broadcast(MemorySegment buffer, int root) {
        inSlices(buffer.byteSize(), SLICE_BYTES, (at, length) -> {
            synchronise();
            spread(buffer.asSlice(at, length), root);
        });
    }

    void allreduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        if (source.byteSize() <= GATHERED_REDUCE_BYTES / size) {
            reduceBlocks(gather(source), destination, type, op);
            return;
        }
        boolean move = overlap(source, destination);
        inSlices(source.byteSize(), SLICE_BYTES, (at, length) -> {
            synchronise();
            MemorySegment result = destination.asSlice(at, length);
            if (!move) {
                result.copyFrom(source.asSlice(at, length));
            } else if (at == 0) {
                move(source, destination);
            }
            reduceToFirst(result, type, op);
            spread(result, 0);
        });
    }

    /** Combines gathered blocks in the grouping of {@link #reduceToFirst}. */
    private void reduceBlocks(MemorySegment blocks, MemorySegment result, DataType type, ReduceOp op) {
        long length = result.byteSize();
        for (int bit = 1; bit < size; bit *= 2) {
            for (int member = 0; member + bit < size; member += 2 * bit) {
                Elements.reduce(
                        type, op, blocks, blockOf(member + bit, length), blocks, blockOf(member, length), length);
            }
        }
        MemorySegment.copy(blocks, blockOf(0, length), result, 0, length);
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
                Port.COLLECTIVE,
                context.id,
                new Mailbox.Letter(call, conflict, failed, payload).encode(sequence, phase),
                this);
        written.add(target);
    }

    private Mailbox.Letter receive(int member) {
        Mailbox.Key key = new Mailbox.Key(context.id, sequence, phase, context.worldRank(member));
        context.waits().await(member, () -> contexts.mailbox.has(key), call, purpose, false);
        return contexts.mailbox.take(key);
    }
}
