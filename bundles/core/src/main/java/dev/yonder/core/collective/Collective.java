package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.member.PeerTable;
import dev.yonder.internal.WireCodes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The collective that one rank is in, on one context. It is reused from call to call, and belongs to one thread at a time: the holder of the lock in {@link Collectives}, or whoever runs its {@link AsyncQueue}. A call ends by {@link #end()} or by {@link #fail}.
 */
final class Collective {
    static final int NO_ROOT = -1;
    static final long NO_LENGTH = -1;

    private static final int NAME_BYTES = 512;
    private static final CallKind NONE = new CallKind("no call");

    final LocalContext context;
    final int rank;
    final int size;
    final Steps steps;
    final Rounds rounds;

    int root;
    DataType type = DataType.BYTE;
    ReduceOp op = ReduceOp.REPLACE;
    WaitKind waitKind = WaitKind.COLLECTIVE;

    private CallKind call = NONE;
    private long bytes;
    private boolean reduces;
    private boolean active;

    /** Whether every member knows that the calls differ. */
    private boolean mismatched;

    /** What the program's allocator throws reaches the program as it is. */
    private boolean inAllocator;

    private @Nullable Bulk bulk;

    Collective(LocalContext context) {
        this.context = context;
        rank = context.rank();
        size = context.size();
        steps = new Steps(context, this);
        rounds = new Rounds(steps, rank, size);
    }

    boolean isActive() {
        return active;
    }

    /** Starts a call that combines nothing. */
    void begin(CallKind kind, long length, int rootRank, WaitKind why) {
        begin(kind, length, rootRank, null, ReduceOp.REPLACE, why);
    }

    /** Starts a call, and throws if it cannot succeed. All the arguments but the last must match on every member. */
    void begin(
            CallKind kind, long length, int rootRank, @Nullable DataType elements, ReduceOp operation, WaitKind why) {
        active = true;
        mismatched = false;
        inAllocator = false;
        call = kind;
        bytes = length;
        root = rootRank;
        waitKind = why;
        reduces = elements != null;
        long arguments = (long) rootRank << 16;
        if (elements != null) {
            type = elements;
            op = operation;
            arguments |= (WireCodes.of(elements) + 1L) << 8 | WireCodes.of(operation);
        }
        steps.digest = CallKind.mix(CallKind.mix(CallKind.mix(kind.digest, length), arguments), context.sequence());
        Fault refusal = context.refusal();
        if (refusal != null) {
            throw refusal.exception();
        }
    }

    /** Names the call with its arguments. */
    String describe() {
        return call.name
                + (reduces ? " " + op : "")
                + (bytes == NO_LENGTH ? "" : " of " + bytes + " bytes")
                + (reduces ? " of " + type : "")
                + (root == NO_ROOT ? "" : " with root " + root);
    }

    /** Runs the rounds that have been started, and throws on every member if their calls differ. */
    void completeRounds() {
        steps.complete(rounds);
        if (rounds.hasConflict()) {
            throw mismatch();
        }
    }

    private YonderException mismatch() {
        Fault fault = explainConflict();
        steps.push();
        mismatched = true;
        if (fault.code() == ErrorCode.PEER_FAILED) {
            // The members go on to close or shrink, which a broken context lets them do in any order.
            context.contexts.errors.spread(context, new ContextError(context.sequence(), fault));
        }
        return fault.exception();
    }

    /**
     * Finds two members whose calls differ, and returns the same fault on every member. If a failure has led one of them into a
     * close or a shrink, it is that.
     */
    private Fault explainConflict() {
        long own = steps.digest;
        steps.digest = 0;
        Fault cause = waitKind == WaitKind.CLOSE_OR_SHRINK ? context.unhandledFailure() : null;
        int failed = (int) greatest(cause == null ? -1 : cause.serial());
        long first = greatest(rank == 0 ? own : Long.MIN_VALUE);
        int odd = (int) greatest(own == first ? 0 : rank);
        String text = "rank %d called %s, while rank %d called %s"
                .formatted(context.worldRank(0), nameOn(0), context.worldRank(odd), nameOn(odd));
        PeerTable peers = context.contexts.peers;
        return failed < 0
                ? new Fault(ErrorCode.COLLECTIVE_MISMATCH, text)
                : peers.fault(failed, ErrorCode.PEER_FAILED, peers.name(failed) + " failed, and then " + text);
    }

    private long greatest(long value) {
        rounds.startReduction(Long.BYTES, DataType.INT64, ReduceOp.MAX);
        rounds.data.words[0] = value;
        steps.complete(rounds);
        return rounds.data.words[0];
    }

    private String nameOn(int member) {
        byte[] name = Arrays.copyOf(describe().getBytes(UTF_8), NAME_BYTES);
        rounds.startBroadcast(NAME_BYTES, member);
        rounds.data.load(MemorySegment.ofArray(name), 0, 0, NAME_BYTES);
        steps.complete(rounds);
        rounds.data.store(0, MemorySegment.ofArray(name), 0, NAME_BYTES);
        return new String(name, UTF_8).trim();
    }

    /** Runs an algorithm as all or part of the call. The length is that of one member's block. */
    void perform(Algorithm algorithm, MemorySegment source, MemorySegment destination, long each) {
        finish(algorithm, start(algorithm, source, each), source, destination, each);
    }

    /** Starts an algorithm's rounds, and says whether they carry its data. */
    boolean start(Algorithm algorithm, MemorySegment source, long each) {
        boolean small = each <= Rounds.SMALL_BYTES && algorithm.bytesInRounds(each, size) <= Rounds.SMALL_BYTES;
        if (small) {
            algorithm.load(this, source, (int) each);
        } else {
            rounds.startBarrier(false);
        }
        return small;
    }

    void finish(Algorithm algorithm, boolean small, MemorySegment source, MemorySegment destination, long each) {
        completeRounds();
        if (small) {
            algorithm.store(this, destination, (int) each);
        } else {
            algorithm.runInBulk(this, source, destination, each);
        }
    }

    MemorySegment allocate(SegmentAllocator allocator, long byteSize) {
        inAllocator = true;
        MemorySegment memory = Allocations.allocate(allocator, byteSize);
        inAllocator = false;
        return memory;
    }

    Bulk bulk() {
        if (bulk == null) {
            bulk = new Bulk(steps, rank, size, context.contexts.mailboxes.ringBytes);
        }
        return bulk;
    }

    /** Ends a call that has succeeded. If it throws, the call has not ended. */
    void end() {
        if (steps.hasUnsent()) {
            steps.push();
        }
        leave();
    }

    private void leave() {
        active = false;
        context.countCollective();
        context.contexts.collectiveCounts.count(0);
    }

    /** Ends a call that has thrown, so that no other member waits for it. Returns what the program gets, unless it is an error. */
    RuntimeException fail(Throwable thrown) {
        if (!inAllocator && (thrown instanceof IllegalStateException || thrown instanceof InternalError)) {
            return fail(new YonderException(ErrorCode.CLOSED, "a buffer of " + describe() + " was closed: " + thrown));
        }
        try {

            if (!(thrown instanceof YonderException failure)) {
                giveUp(thrown.toString());
                if (thrown instanceof Error error) {
                    throw error;
                }
                return (RuntimeException) thrown;
            }
            if (!isKnownToAll(failure)) {
                giveUp(failure.getMessage());
            }
            return waitKind == WaitKind.CLOSE_OR_SHRINK ? failure : context.report(Fault.of(failure));
        } finally {
            leave();
            context.contexts.collectiveCounts.fail(
                    thrown instanceof YonderException known ? known.code() : ErrorCode.HANDLER_FAILED,
                    thrown instanceof YonderException
                            ? String.valueOf(thrown.getMessage())
                            : thrown.getClass().getName());
        }
    }

    private boolean isKnownToAll(YonderException failure) {
        return switch (failure.code()) {
            case PEER_FAILED, REVOKED, NO_QUORUM -> true;
            default -> mismatched;
        };
    }

    private void giveUp(@Nullable String why) {
        context.breakFrom(
                context.sequence(), context.contexts.peers.ownName() + " could not finish " + describe() + ": " + why);
    }
}
