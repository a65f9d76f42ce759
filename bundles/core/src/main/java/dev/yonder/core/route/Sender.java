package dev.yonder.core.route;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.OwnedArenas;
import dev.yonder.core.memory.PieceCopies;
import dev.yonder.core.memory.PinnableArena;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Outbox;
import dev.yonder.internal.WireCodes;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** Turns one peer's operations into frames, as far as the stream's windows allow. The caller holds the progress lock. */
final class Sender {
    /** Unacknowledged bytes at which it waits: copied ones, and all. */
    private static final long BUFFERED_WINDOW = 1 << 20;

    private static final long BACKLOG_WINDOW = 16 << 20;
    /** Bytes asked for and not yet here at which it waits, which bounds what the target has to keep. */
    private static final long FETCH_WINDOW = 4 << 20;

    /** Strided pieces of a put share frames up to this length. */
    private static final long PACKED_PIECE_BYTES = 512;

    private final Outbox outbox;
    private final OwnedArenas arenas;
    private long awaited;

    Sender(Outbox outbox, OwnedArenas arenas) {
        this.outbox = outbox;
        this.arenas = arenas;
    }

    boolean hasRoom(Operation operation) {
        return operation.fault != null
                || (outbox.buffered() < BUFFERED_WINDOW
                        && outbox.backlog() < BACKLOG_WINDOW
                        && (operation.destination == null || awaited < FETCH_WINDOW));
    }

    /** Sends what fits, and returns true once the last frame is in the stream. */
    boolean send(Operation operation) {
        operation.path = Operation.Path.WIRE;
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            while (operation.fault == null && hasRoom(operation)) {
                if (sendFrame(operation)) {
                    return true;
                }
            }
        } catch (IllegalStateException | InternalError _) {
            Buffers.restoreInterrupt(interrupted);
            operation.failOnClosedMemory();
        } catch (OutOfMemoryError e) {
            operation.fail(new Fault(
                    ErrorCode.NO_RESOURCES, "no memory to send " + operation.length + " bytes: " + e.getMessage()));
        }
        if (operation.fault != null) {
            outbox.add(Frame.head(FrameKind.END, true, 0), 0, 0, 0);
        }
        return operation.fault != null;
    }

    /** Returns whether the frame was the operation's last. */
    private boolean sendFrame(Operation operation) {
        if (operation.kind == Operation.Kind.MESSAGE) {
            outbox.addBytes(FrameKind.MESSAGE, true, operation.id, operation.operand, (byte[])
                    Objects.requireNonNull(operation.payload));
            return true;
        }
        if (!(operation.completion instanceof FollowUp followUp) || operation.kind == Operation.Kind.GET) {
            return sendData(operation, true);
        }
        boolean allSent = operation.done == operation.length || sendData(operation, false);
        if (allSent) {
            outbox.addBytes(FrameKind.MESSAGE, true, followUp.port, 0, followUp.body);
            followUp.carried = true;
        }
        return allSent;
    }

    /** Returns whether the frame held the last of the data. That ends the operation if the caller says so. */
    private boolean sendData(Operation operation, boolean ends) {
        if (operation.kind == Operation.Kind.ATOMIC) {
            long at = outbox.reserve(Long.BYTES);
            outbox.buffer().set(JAVA_LONG_UNALIGNED, at, operation.expected);
            long head = Frame.head(FrameKind.ATOMIC, ends, Long.BYTES)
                    | Frame.typed(operation.type, WireCodes.of(operation.atomicOp));
            outbox.commit(head, operation.id, operation.offset, operation.operand, Long.BYTES);
            return true;
        }
        if (operation.done == operation.length) {
            // It is empty, or a broken RDMA link has stored all of it.
            outbox.add(Frame.head(FrameKind.END, true, 0), 0, 0, 0);
            return true;
        }
        Pieces pieces = operation.pieces;
        long left = operation.pieceLeft();
        if (pieces != null && operation.kind == Operation.Kind.PUT && packs(pieces) && operation.pieceDone == 0) {
            return sendPacked(operation, pieces, ends);
        }
        long count = sendPart(operation, left, ends);
        operation.advance(count);
        if (operation.destination != null) {
            operation.awaited += count;
            awaited += count;
        }
        return operation.done == operation.length;
    }

    private static boolean packs(Pieces pieces) {
        return pieces.isStrided() && pieces.count() > 1 && pieces.length(0) <= PACKED_PIECE_BYTES;
    }

    private boolean sendPacked(Operation operation, Pieces pieces, boolean ends) {
        long first = operation.piece;
        long length = pieces.length(0);
        int count = (int) Math.min(pieces.count() - first, (Frame.MAX_STAGED_BYTES - Long.BYTES) / length);
        boolean last = first + count == pieces.count();
        long bodyBytes = Long.BYTES + count * length;
        long at = outbox.reserve(bodyBytes);
        outbox.buffer().set(JAVA_LONG_UNALIGNED, at, length);
        PieceCopies.copyStrided(
                Objects.requireNonNull(operation.source),
                pieces.localOffset(first),
                pieces.localOffset(1),
                outbox.buffer(),
                at + Long.BYTES,
                length,
                count,
                length);
        long head = Frame.head(FrameKind.PUT_STRIDED, last && ends, bodyBytes);
        long remote = operation.offset + pieces.remoteOffset(first);
        outbox.commit(head, operation.id, remote, pieces.remoteOffset(1), bodyBytes);
        operation.skipPieces(pieces, count);
        return last;
    }

    private long sendPart(Operation operation, long left, boolean ends) {
        MemorySegment source = operation.source;
        PinnableArena arena =
                source != null && operation.kind == Operation.Kind.PUT && left >= RemoteRegion.ZERO_COPY_BYTES
                        ? arenas.find(source)
                        : null;
        long count = Math.min(left, source == null || arena != null ? Frame.MAX_BULK_BYTES : Frame.MAX_STAGED_BYTES);
        boolean last = ends && operation.done + count == operation.length;
        long local = operation.localAt();
        long remote = operation.remoteAt();
        if (source == null) {
            outbox.add(Frame.head(FrameKind.GET, last, count), operation.id, remote, local);
        } else if (arena != null) {
            operation.zeroCopy = true;
            outbox.addInPlace(
                    Frame.head(FrameKind.PUT, last, count), operation.id, remote, source, local, count, arena);
        } else {
            long head = operation.kind == Operation.Kind.PUT
                    ? Frame.head(FrameKind.PUT, last, count)
                    : Frame.head(FrameKind.ACCUMULATE, last, count)
                            | Frame.typed(operation.type, WireCodes.of(operation.reduceOp));
            outbox.addCopy(
                    head, operation.id, remote, operation.destination == null ? -1 : local, source, local, count);
        }
        return count;
    }

    /** Counts bytes that an operation asked for as no longer awaited. */
    void received(Operation operation, long count) {
        operation.awaited -= count;
        awaited -= count;
    }
}
