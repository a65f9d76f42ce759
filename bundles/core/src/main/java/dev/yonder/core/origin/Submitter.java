package dev.yonder.core.origin;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.progress.ResultCell;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.ring.OperationRing;
import dev.yonder.core.route.PeerRoute;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Publishes a {@link RoutedRegion}'s operations to the ring, once their ranges are checked. Each call takes the region as it
 * is mapped here, or null. The caller does not hold the progress lock.
 */
final class Submitter {
    private final RouteTarget target;
    private final PeerRoute route;
    private final OperationRing ring;
    private final long id;

    Submitter(RouteTarget target, long id) {
        this.target = target;
        this.route = target.route;
        this.ring = target.routes.ring;
        this.id = id;
    }

    void put(
            @Nullable MappedRegion region,
            MemorySegment source,
            @Nullable Pieces pieces,
            long offset,
            @Nullable Completion completion) {
        Buffers.checkSource(source);
        submit(Operation.Kind.PUT, region, source, null, pieces, null, null, offset, completion);
    }

    void get(
            @Nullable MappedRegion region,
            MemorySegment destination,
            @Nullable Pieces pieces,
            long offset,
            @Nullable Completion completion) {
        Buffers.checkDestination(destination);
        submit(Operation.Kind.GET, region, null, destination, pieces, null, null, offset, completion);
    }

    /** The caller has checked the buffers. Only an accumulate has a type and an operation. */
    void submit(
            Operation.Kind kind,
            @Nullable MappedRegion region,
            @Nullable MemorySegment source,
            @Nullable MemorySegment destination,
            @Nullable Pieces pieces,
            @Nullable DataType type,
            @Nullable ReduceOp op,
            long offset,
            @Nullable Completion completion) {
        long length = pieces != null
                ? pieces.byteSize()
                : Objects.requireNonNull(source != null ? source : destination).byteSize();
        boolean inline = source != null && pieces == null && length <= RemoteRegion.COPIED_AT_CALL_BYTES;
        boolean confinedResult = destination != null && Buffers.isConfined(destination);
        boolean confined = confinedResult || (source != null && !inline && Buffers.isConfined(source));
        ResultCell cell = confinedResult && completion == null ? ResultCell.take() : null;
        long sequence = target.claim();
        Operation operation = fill(sequence, kind, region, offset, length, cell == null ? completion : cell);
        try {
            operation.setBuffers(inline ? operation.inline : source, destination, pieces);
            if (type != null && op != null) {
                operation.setArithmetic(type, op, operation.atomicOp);
            }
            if (confined) {
                operation.owner = Thread.currentThread();
            }
            if (source != null && inline) {
                Copies.copy(source, 0, operation.inline, 0, length);
            }
        } catch (IllegalStateException | InternalError _) {
            operation.failOnClosedMemory();
        } finally {
            ring.publish(sequence);
        }
        if (cell != null) {
            await(cell);
        } else if (confined) {
            route.awaitAll(confinedResult ? PeerRoute.Stage.COMPLETED : PeerRoute.Stage.STARTED);
        }
    }

    /** With no completion it waits and returns the old bits. The block is the region's registration, for a NIC atomic. */
    long atomic(
            @Nullable MappedRegion region,
            boolean onNic,
            @Nullable RegisteredBlock block,
            AtomicOp op,
            DataType type,
            long offset,
            long operand,
            long expected,
            @Nullable Completion completion) {
        ResultCell cell = completion == null ? ResultCell.take() : null;
        long sequence = target.claim();
        try {
            Operation operation = fill(
                    sequence, Operation.Kind.ATOMIC, region, offset, type.byteSize(), cell == null ? completion : cell);
            operation.setBuffers(null, null, null);
            operation.setArithmetic(type, operation.reduceOp, op);
            operation.onNic = onNic;
            operation.mappedBlock = block;
            operation.operand = operand;
            operation.expected = expected;
        } finally {
            ring.publish(sequence);
        }
        return cell == null ? 0 : await(cell);
    }

    private Operation fill(
            long sequence,
            Operation.Kind kind,
            @Nullable MappedRegion region,
            long offset,
            long length,
            @Nullable Completion completion) {
        Operation operation = ring.at(sequence);
        operation.prepare(kind, target, region, completion);
        operation.id = id;
        operation.offset = offset;
        operation.length = length;
        return operation;
    }

    private long await(ResultCell cell) {
        ring.drain();
        return cell.await(route.engine);
    }
}
