package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Lease;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.SharedBlock;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Functions;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One rank's view of a collective handle: its own registration, and handles on the parts that it uses. Thread-safe. */
final class SpreadArray implements CollectiveHandle, Lease.Resource {
    private final Lease lease;
    private final Context context;
    private final Distribution distribution;
    private final long elementSize;
    private final Local local;
    private final List<ArrayOffer> parts;
    private final boolean readOnly;
    private final Map<Integer, RankHandle> used = new ConcurrentHashMap<>();
    private final Map<SharedBlock.Name, Optional<MemorySegment>> mapped = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();

    /** What this rank frees. The arena has its block, if it has one, and its mappings of the others. */
    record Local(RankRegistration registration, @Nullable MemorySegment memory, OwnedArena arena) {}

    SpreadArray(
            Lease lease,
            Context context,
            Distribution distribution,
            long elementSize,
            Local local,
            List<ArrayOffer> parts) {
        this.lease = lease;
        this.context = context;
        this.distribution = distribution;
        this.elementSize = elementSize;
        this.local = local;
        this.parts = parts;
        readOnly = parts.stream().anyMatch(part -> part.name().readOnly());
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
        return Objects.requireNonNullElse(local.memory, MemorySegment.NULL);
    }

    @Override
    public Functions functions() {
        checkOpen();
        return local.registration;
    }

    @Override
    public Handle part(int rank) {
        checkOpen();
        context.checkRank("rank", rank);
        return handleOf(rank);
    }

    private RankHandle handleOf(int rank) {
        return used.computeIfAbsent(
                rank,
                _ -> new RankHandle(
                        lease,
                        parts.get(rank).name(),
                        this::checkOpen,
                        () -> memoryOf(rank)
                                .map(lease.mesh().memory()::privateRegion)
                                .orElse(null)));
    }

    private Optional<MemorySegment> memoryOf(int rank) {
        if (rank == context.rank()) {
            return Optional.ofNullable(local.memory);
        }
        return Optional.ofNullable(parts.get(rank).block()).flatMap(block -> mapped.computeIfAbsent(block, this::map));
    }

    private Optional<MemorySegment> map(SharedBlock.Name block) {
        try {
            return Optional.of(
                    lease.mesh().memory().mapBlock(block, local.arena).body());
        } catch (IOException _) {
            // The part is still served by messages.
            return Optional.empty();
        }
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
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "put cannot change an array with a read-only part");
        }
        Segments.check(buffer, isPut, region.count() * elementSize);
        long maxPieceBytes = local.memory == null ? Functions.MAX_BYTES : Long.MAX_VALUE;
        return Transfer.start(lease.progress(), isPut, transfer -> {
            RegionSplitter.Sink sink = (rank, localOffset, pieces, remoteOffset) -> transfer.attempt(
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
                used.keySet()
                        .forEach(rank ->
                                lease.mesh().target(context.worldRank(rank)).flush());
                context.close("CollectiveHandle.close");
            } finally {
                free();
            }
        }
    }

    @Override
    public void stopServing() {
        local.registration.close();
    }

    @Override
    public void abandon() {
        local.registration.abandon();
    }

    @Override
    public void release() {
        closed.set(true);
        try {
            context.abandon("rank " + lease.mesh().serial() + " has freed the collective handle without closing it");
        } finally {
            free();
        }
    }

    private void free() {
        lease.disown(this);
        try {
            local.registration.close();
        } finally {
            local.arena.close();
        }
    }

    @Override
    public String toString() {
        return "a collective handle of " + distribution;
    }
}
