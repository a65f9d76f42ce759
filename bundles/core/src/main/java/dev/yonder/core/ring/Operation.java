package dev.yonder.core.ring;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.RegisteredBlock;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One operation's fields. Instances are reused: a producer fills the one in a ring slot, and the route that queues it
 * leaves an empty one in its place. After publication only the holder of the progress lock touches it.
 *
 * <p>Storing a reference costs the collector's barrier, which takes longer than a small transfer. So an operation that ends in its
 * slot keeps its references until {@link #forget()}, and the next use stores only those that differ.
 */
@SuppressWarnings("ReferenceEquality")
public final class Operation {

    /** Decides who is told of an operation's failure. The caller holds the progress lock. */
    public interface Reporter {
        void reportFailure(Kind kind, Fault fault, Thread issuer, @Nullable Completion completion);
    }

    public enum Kind {
        PUT,
        GET,
        ATOMIC,
        ACCUMULATE,
        MESSAGE,
        JOB
    }

    /** How it is being carried out; fixed at its first step, unless an RDMA link breaks under it. */
    public enum Path {
        UNSTARTED,
        MAPPED,
        WIRE,
        RDMA;

        public boolean leavesProcess() {
            return this == WIRE || this == RDMA;
        }
    }

    public final MemorySegment inline = MemorySegment.ofArray(new long[RemoteRegion.COPIED_AT_CALL_BYTES / Long.BYTES]);

    public Kind kind = Kind.PUT;

    @Nullable
    Route route;
    /** Reports its failure. A job has none. */
    public @Nullable Reporter target;
    /** The thread that started it, if it has a target. */
    @Nullable
    Thread issuer;

    public @Nullable Completion completion;
    /** The only thread that may touch its buffers, which waits for it. */
    public @Nullable Thread owner;
    /** Where the target's memory is mapped, if it may be used. */
    public @Nullable MappedRegion mapped;
    /** The region, or a message's port. */
    public long id;

    public long offset;
    /** The sum of its pieces. */
    public long length;

    public @Nullable Pieces pieces;

    public @Nullable MemorySegment source;

    public @Nullable MemorySegment destination;

    public DataType type = DataType.BYTE;
    public ReduceOp reduceOp = ReduceOp.REPLACE;
    public AtomicOp atomicOp = AtomicOp.SWAP;
    /** An atomic's operand, or a message's tag. */
    public long operand;

    public long expected;
    /** A message's bytes, or a job. */
    public @Nullable Object payload;

    /** Whether it is an atomic that only the target's adapter may apply. */
    public boolean onNic;

    /** For such an atomic, the registration of {@link #mapped}. */
    public @Nullable RegisteredBlock mappedBlock;

    // For RDMA: the remote key and the registered buffer that it holds, and the count of transfers at which it is
    // complete.
    public @Nullable Object key;

    public @Nullable RegisteredBlock buffer;

    public long lastTransfer;

    /** Whether a broken RDMA link may have done some of it. */
    public boolean resumed;

    public Path path = Path.UNSTARTED;
    /** The piece under way, and how much of it and of the whole is done. */
    public long piece;

    public long pieceDone;
    public long done;
    /** Bytes asked for and not yet here. */
    public long awaited;
    /** Whether the stream sends from its source in place, and so still needs it. */
    public boolean zeroCopy;

    public long result;

    public @Nullable Fault fault;

    /** Sets what every operation has. The calling thread becomes its issuer. */
    public void prepare(
            Kind newKind, Reporter newTarget, @Nullable MappedRegion region, @Nullable Completion newCompletion) {
        if (kind != newKind) {
            kind = newKind;
        }
        if (target != newTarget) {
            target = newTarget;
        }
        if (issuer != Thread.currentThread()) {
            issuer = Thread.currentThread();
        }
        if (mapped != region) {
            mapped = region;
        }
        if (completion != newCompletion) {
            completion = newCompletion;
        }
    }

    public void setBuffers(@Nullable MemorySegment from, @Nullable MemorySegment to, @Nullable Pieces parts) {
        if (source != from) {
            source = from;
        }
        if (destination != to) {
            destination = to;
        }
        if (pieces != parts) {
            pieces = parts;
        }
    }

    public void setArithmetic(DataType newType, ReduceOp newReduceOp, AtomicOp newAtomicOp) {
        if (type != newType) {
            type = newType;
        }
        if (reduceOp != newReduceOp) {
            reduceOp = newReduceOp;
        }
        if (atomicOp != newAtomicOp) {
            atomicOp = newAtomicOp;
        }
    }

    /** Returns what is left of the current piece, after moving past finished and empty ones. Some bytes must be left. */
    public long pieceLeft() {
        if (pieces == null) {
            return length - done;
        }
        while (pieces.length(piece) == pieceDone) {
            piece++;
            pieceDone = 0;
        }
        return pieces.length(piece) - pieceDone;
    }

    public long localAt() {
        return pieces == null ? done : pieces.localOffset(piece) + pieceDone;
    }

    public long remoteAt() {
        return offset + (pieces == null ? done : pieces.remoteOffset(piece) + pieceDone);
    }

    public void advance(long count) {
        pieceDone += count;
        done += count;
    }

    /** Moves past whole pieces, from the start of the current one. */
    public void skipPieces(Pieces parts, int count) {
        if (parts.isStrided()) {
            done += count * parts.length(0);
        } else {
            for (int i = 0; i < count; i++) {
                done += parts.length(piece + i);
            }
        }
        piece += count;
    }

    /** Takes it back from a broken RDMA link. A put keeps its place, and any other starts again. */
    public void takeBack() {
        resumed = done > 0;
        path = Path.UNSTARTED;
        if (kind != Kind.PUT) {
            rewind();
        }
    }

    /** Makes one that has been taken back go on after this many of its bytes. */
    public void resumeAt(long count) {
        rewind();
        while (done < count) {
            advance(Math.min(pieceLeft(), count - done));
        }
    }

    private void rewind() {
        if (path != Path.UNSTARTED) {
            path = Path.UNSTARTED;
        }
        piece = 0;
        pieceDone = 0;
        done = 0;
    }

    /** Says whether this thread may touch its buffers. If not, wakes the one that may. */
    public boolean isThisThreads() {
        if (owner == null || owner == Thread.currentThread()) {
            return true;
        }
        LockSupport.unpark(owner);
        return false;
    }

    /** Keeps the first failure. */
    public void fail(Fault failure) {
        if (fault == null) {
            fault = failure;
        }
    }

    public void failOnClosedMemory() {
        fail(new Fault(
                ErrorCode.CLOSED,
                "the memory of a " + kind.name().toLowerCase(Locale.ROOT) + " of " + length
                        + " bytes was closed while it was in flight"));
    }

    public boolean uses(MemorySegment.Scope scope) {
        return (source != null && source.scope().equals(scope))
                || (destination != null && destination.scope().equals(scope));
    }

    /** Reports its outcome, and resets it for its next use. */
    void end() {
        if (fault != null) {
            report(fault);
        } else if (completion != null) {
            completion.succeed(result);
        }
        owner = null;
        payload = null;
        fault = null;
        onNic = false;
        mappedBlock = null;
        resumed = false;
        rewind();
        awaited = 0;
        zeroCopy = false;
        result = 0;
    }

    private void report(Fault failure) {
        if (target != null) {
            target.reportFailure(kind, failure, Objects.requireNonNull(issuer), completion);
        } else if (completion != null) {
            completion.fail(failure);
        }
    }

    /** Clears the references that {@link #end()} has kept. */
    public void forget() {
        route = null;
        target = null;
        issuer = null;
        completion = null;
        mapped = null;
        pieces = null;
        source = null;
        destination = null;
    }
}
