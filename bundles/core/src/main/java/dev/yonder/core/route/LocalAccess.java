package dev.yonder.core.route;

import dev.yonder.Pieces;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.memory.Copier;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.MeshMemory;
import dev.yonder.core.memory.PieceCopies;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.ring.Operation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** Carries out a queued operation on mapped memory, with the progress lock held, a bounded step at a time. */
record LocalAccess(MeshMemory memory, StripeLocks locks, Copier copier) {
    private static final long STEP_BYTES = 4 << 20;
    /** What a piece counts as, so that many small ones also make a bounded step. */
    private static final long PIECE_COST = 256;

    /** Returns true once the operation is over, in success or failure. */
    boolean step(PeerRoute route, Operation operation) {
        return copiesAtOnce(operation) || stepChecked(route, operation);
    }

    private static boolean copiesAtOnce(Operation operation) {
        MappedRegion region = operation.mapped;
        if (region == null || operation.pieces != null || operation.resumed) {
            return false;
        }
        return operation.kind == Operation.Kind.PUT
                ? region.tryWrite(Objects.requireNonNull(operation.source), operation.offset, operation.length)
                : operation.kind == Operation.Kind.GET
                        && region.tryRead(
                                Objects.requireNonNull(operation.destination), operation.offset, operation.length);
    }

    private boolean stepChecked(PeerRoute route, Operation operation) {
        if (operation.kind == Operation.Kind.MESSAGE) {
            operation.fault =
                    route.deliver(operation.id, operation.operand, (byte[]) Objects.requireNonNull(operation.payload));
            return true;
        }
        // This member's own memory is looked up at each step, so that none follows its withdrawal.
        MappedRegion region = operation.mapped != null ? operation.mapped : memory.find(operation.id);
        if (region == null) {
            operation.fail(Responder.WITHDRAWN);
            return true;
        }
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            return operation.kind == Operation.Kind.ATOMIC ? atomic(operation, region) : transfer(operation, region);
        } catch (IllegalStateException | InternalError _) {
            Buffers.restoreInterrupt(interrupted);
            operation.failOnClosedMemory();
            return true;
        } catch (YonderException e) {
            operation.fail(Fault.of(e));
            return true;
        }
    }

    private boolean atomic(Operation operation, MappedRegion region) {
        if (region.isLockFree()) {
            operation.result = region.atomic(
                    operation.type, operation.atomicOp, operation.offset, operation.operand, operation.expected);
            return true;
        } else if (!locks.tryLock(region, operation.offset)) {
            return false;
        }
        operation.result = region.atomicAndUnlock(
                operation.type, operation.atomicOp, operation.offset, operation.operand, operation.expected);
        return true;
    }

    private boolean transfer(Operation operation, MappedRegion region) {
        for (long budget = STEP_BYTES; operation.done < operation.length && budget > 0; ) {
            long left = operation.pieceLeft();
            long local = operation.localAt();
            long remote = operation.remoteAt();
            MemorySegment source = operation.source;
            MemorySegment buffer = source != null ? source : Objects.requireNonNull(operation.destination);
            long before = operation.done;
            int run = copyRun(operation, buffer, region);
            if (run > 0) {
                budget -= operation.done - before + run * PIECE_COST;
                continue;
            }
            // One step could overwrite what the next reads.
            long count = left <= STEP_BYTES || Copies.overlap(buffer, local, region.memory(), remote, left)
                    ? left
                    : STEP_BYTES;
            if (source == null) {
                copier.copy(region.memory(), remote, buffer, local, count);
            } else if (operation.kind == Operation.Kind.PUT) {
                copier.copy(source, local, region.memory(), remote, count);
            } else if (locks.tryLock(region, remote)) {
                count = StripeLocks.chunkLength(remote, count);
                region.accumulateAndUnlock(
                        operation.type, operation.reduceOp, remote, count, source, local, operation.destination, local);
            } else {
                return false;
            }
            operation.advance(count);
            budget -= count + PIECE_COST;
        }
        return operation.done == operation.length;
    }

    /** Copies the short pieces that come next, and returns how many they were. */
    private static int copyRun(Operation operation, MemorySegment buffer, MappedRegion region) {
        Pieces pieces = operation.pieces;
        if (pieces == null || operation.pieceDone > 0 || operation.kind == Operation.Kind.ACCUMULATE) {
            return 0;
        }
        int count = PieceCopies.copyRun(
                buffer,
                region.memory(),
                operation.offset,
                pieces,
                operation.piece,
                pieces.count(),
                operation.source != null);
        operation.skipPieces(pieces, count);
        return count;
    }
}
