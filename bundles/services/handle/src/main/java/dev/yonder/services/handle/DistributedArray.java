package dev.yonder.services.handle;

import static dev.yonder.services.handle.Segments.invalid;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Lease;
import dev.yonder.core.OwnedArena;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One rank's view of a distributed array: its own registration, and handles on the parts it uses. Thread-safe. */
final class DistributedArray implements CollectiveHandle, Lease.Resource {
    private final Lease lease;
    private final Context context;
    private final Distribution distribution;
    private final long elementSize;
    private final OwnedArena arena;
    private final List<ArrayPart> parts;
    private final boolean readOnly;
    private final Map<Integer, RankHandle> used = new ConcurrentHashMap<>();

    private final AtomicBoolean closed = new AtomicBoolean();

    // The constructor sets these, and they never change afterwards.
    private @Nullable MemorySegment memory;
    private @Nullable RankRegistration registration;

    /**
     * Collective. Each rank registers its part, and one allgather describes all parts. If a rank fails, all throw.
     *
     * @param userMemory the program's memory; null if Yonder is to allocate it, or if functions serve the array
     */
    DistributedArray(
            Communicator communicator,
            Distribution distribution,
            long elementSize,
            boolean allocate,
            @Nullable MemorySegment userMemory) {
        Context parent = Context.of(communicator);
        lease = Lease.of(communicator);
        this.distribution = Objects.requireNonNull(distribution, "distribution");
        this.elementSize = elementSize;
        arena = lease.mesh().memory().newArena();
        String call = "CollectiveHandle." + (allocate ? "allocate" : userMemory != null ? "over" : "ofFunctions");
        try {
            Context.Step step = to -> registerPart(parent, allocate, userMemory).encode(to);
            parts = parent.allgatherOrFail(call, ArrayPart.BYTES, step).stream()
                    .map(ArrayPart::decode)
                    .toList();
            for (int rank = 0; rank < parts.size(); rank++) {
                if (!parts.get(rank).shape().equals(parts.getFirst().shape())) {
                    throw invalid(
                            "ranks 0 and %d gave %s different distributions or element sizes; this rank gave %s, of %d bytes each"
                                    .formatted(rank, call, distribution, elementSize));
                }
            }
            readOnly = parts.stream().anyMatch(part -> part.name().readOnly());
            context = parent.derive(parts.getFirst().contextId());
            lease.own(this);
        } catch (RuntimeException e) {
            if (registration != null) {
                registration.abandon();
            }
            arena.close();
            throw e;
        }
    }

    private ArrayPart registerPart(Context parent, boolean allocate, @Nullable MemorySegment userMemory)
            throws IOException {
        if (distribution.ranks() != parent.size()) {
            throw invalid(
                    "the distribution has " + distribution.ranks() + " ranks, but the communicator " + parent.size());
        }
        if (elementSize < 1 || distribution.elements() > Long.MAX_VALUE / elementSize) {
            throw invalid("an array cannot have " + distribution.elements() + " elements of " + elementSize + " bytes");
        }
        long byteSize = distribution.elementsOn(parent.rank()) * elementSize;

        if (userMemory != null && userMemory.byteSize() < byteSize) {
            throw invalid("its part needs " + byteSize + " bytes, but its segment has " + userMemory.byteSize());
        }
        if (!allocate && userMemory == null && elementSize > Functions.MAX_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "an element of " + elementSize + " bytes is past a function's limit of " + Functions.MAX_BYTES);
        }
        registration = allocate
                ? RankRegistration.allocate(lease, arena, byteSize, null)
                : RankRegistration.over(lease, userMemory == null ? null : userMemory.asSlice(0, byteSize));
        memory = registration.name.targetsFunctions() ? null : registration.memory();
        ArrayPart.Shape shape = new ArrayPart.Shape(distribution.elements(), elementSize, distribution.hashCode());
        return new ArrayPart(lease.mesh().members().newId(), shape, registration().name);
    }

    private RankRegistration registration() {
        return Objects.requireNonNull(registration);
    }

    @Override
    public Distribution distribution() {
        return distribution;
    }

    @Override
    public long elementSize() {
        return elementSize;
    }

    @Override
    public MemorySegment memory() {
        checkOpen();
        return Objects.requireNonNullElse(memory, MemorySegment.NULL);
    }

    @Override
    public Functions functions() {
        checkOpen();
        return registration();
    }

    @Override
    public Handle part(int rank) {
        checkOpen();
        context.checkRank("rank", rank);
        return handleOf(rank);
    }

    private RankHandle handleOf(int rank) {
        return used.computeIfAbsent(
                rank, _ -> new RankHandle(lease, parts.get(rank).name(), this::checkOpen));
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, long first) {
        return move(true, source, spannedBy(source, first));
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, Region region) {
        return move(true, source, region);
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, long first) {
        return move(false, destination, spannedBy(destination, first));
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, Region region) {
        return move(false, destination, region);
    }

    private Region spannedBy(MemorySegment buffer, long first) {
        long count = Segments.elementsIn(buffer, elementSize);
        if (first < 0 || first > distribution.elements() - count) {
            throw outOfBounds(count + " elements from " + first + " on");
        }
        return Region.of(first, first + count);
    }

    private Request<Void> move(boolean isPut, MemorySegment buffer, Region region) {
        checkOpen();
        if (region.end() > distribution.elements()) {
            throw outOfBounds("the elements from " + region.first() + " to below " + region.end());
        }
        if (isPut && readOnly) {
            throw invalid("put cannot change an array with a read-only part");
        }
        Segments.check(buffer, isPut, region.count() * elementSize);
        long maxPieceBytes = memory == null ? Functions.MAX_BYTES : Long.MAX_VALUE;
        return Transfer.start(lease.progress(), isPut, transfer -> {
            RegionSplitter.Sink sink = (rank, localOffset, pieces, remoteOffset) -> transfer.runOrFail(
                    () -> handleOf(rank).access().move(transfer, buffer.asSlice(localOffset), pieces, remoteOffset));
            new RegionSplitter(distribution, elementSize, maxPieceBytes, sink).split(region);
        });
    }

    private YonderException outOfBounds(String what) {
        return new YonderException(
                ErrorCode.OUT_OF_BOUNDS, what + " exceed the array (" + distribution.elements() + " elements)");
    }

    private void checkOpen() {
        lease.checkServing();
        if (closed.get()) {
            throw new YonderException(ErrorCode.CLOSED, "the collective handle has been closed");
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            try {
                // A new target has no failures, so this only waits. Requests and channels report their own.
                for (int rank : used.keySet()) {
                    lease.mesh().target(context.serialOf(rank)).flush();
                }
                context.close("CollectiveHandle.close");
            } finally {
                free();
            }
        }
    }

    @Override
    public void stopServing() {
        registration().close();
    }

    @Override
    public void abandon() {
        registration().abandon();
    }

    @Override
    public void release() {
        closed.set(true);
        try {
            context.abandon("rank " + context.worldRank(context.rank())
                    + " has freed the collective handle without closing it");
        } finally {
            free();
        }
    }

    private void free() {
        lease.disown(this);
        try {
            registration().close();
        } finally {
            arena.close();
        }
    }

    @Override
    public String toString() {
        return "a collective handle of " + distribution;
    }

    /**
     * What each rank contributes to the allgather that creates a collective handle.
     *
     * <pre>
     * 0 context id   8 elements   16 element size   24 distribution's hash   28 handle      big-endian
     * </pre>
     *
     * @param contextId a new id; rank 0's becomes that of the array's context
     */
    private record ArrayPart(long contextId, Shape shape, HandleName name) {
        static final int BYTES = 3 * Long.BYTES + Integer.BYTES + Handle.BYTES;

        /** The arguments that must be equal on all ranks. */
        record Shape(long elements, long elementSize, int distributionHash) {}

        static ArrayPart decode(ByteBuffer from) {
            long contextId = from.getLong();
            Shape shape = new Shape(from.getLong(), from.getLong(), from.getInt());
            byte[] name = new byte[Handle.BYTES];
            from.get(name);
            return new ArrayPart(contextId, shape, HandleName.decode(name));
        }

        void encode(ByteBuffer to) {
            to.putLong(contextId).putLong(shape.elements).putLong(shape.elementSize);
            to.putInt(shape.distributionHash).put(name.encode());
        }
    }
}
