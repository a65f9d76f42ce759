package dev.yonder.core.origin;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.progress.ResultCell;
import dev.yonder.core.rdma.NicAtomics;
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
    private final RemoteRegion.Description description;
    private final long id;
    /** Whether all of the region's atomics are applied by its owner's RDMA adapter. */
    private final boolean onNic;

    private @Nullable RegisteredBlock nicBlock;
    private volatile boolean registrationTried;

    Submitter(RouteTarget target, RemoteRegion.Description description) {
        this.target = target;
        this.route = target.route;
        this.ring = target.routes.ring;
        this.description = description;
        this.id = description.id();
        this.onNic = description.atomicsDomain().isPresent();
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
        long sequence = claim();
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

    /** With no completion it waits and returns the old bits. */
    long atomic(
            @Nullable MappedRegion region,
            AtomicOp op,
            DataType type,
            long offset,
            long operand,
            long expected,
            @Nullable Completion completion) {
        RegisteredBlock block = onNic ? prepareForNic(region, op, type) : null;
        ResultCell cell = completion == null ? ResultCell.take() : null;
        long sequence = claim();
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

    /** Checks a NIC atomic, and returns the registration of a neighbour's mapped region, or null for any other region. */
    private @Nullable RegisteredBlock prepareForNic(@Nullable MappedRegion region, AtomicOp op, DataType type) {
        if (!NicAtomics.allows(op, type)) {
            throw notOnNic(op + " on " + type);
        }
        if (region == null || route.isSelf) {
            return null;
        }
        if (!registrationTried) {
            register(region);
        }
        return nicBlock;
    }

    /** Registers the region here, once, so that this rank's adapter can serve if it is also the owner's. */
    private synchronized void register(MappedRegion region) {
        if (!registrationTried) {
            long domain = description.atomicsDomain().orElseThrow();
            nicBlock = target.routes.memory.registerMapping(region.memory(), domain);
            registrationTried = true;
        }
    }

    YonderException notOnNic(String what) {
        return new YonderException(
                ErrorCode.UNSUPPORTED,
                description.label()
                        + " uses NIC atomics, which are only 64-bit fetchAndAdd and compareAndSwap, and not " + what);
    }

    private long claim() {
        Fault refusal = route.refusal;
        if (refusal != null) {
            route.countFailure(id, refusal);
        }
        return target.claim();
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
        return cell.await(route.engine, route.blocker());
    }
}
