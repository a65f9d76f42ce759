package dev.yonder.core.origin;

import dev.yonder.core.route.RouteCounters;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.ring.Operation;
import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.memory.Copier;
import dev.yonder.core.memory.PieceCopies;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.Completion;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a rank exposes, as an origin sees it. It checks each operation, and then either does it on the direct lane
 * or publishes it to the ring. Any thread but the role's holder. Steady traffic allocates nothing.
 *
 * <p>An operation with an ending reports there; one without reports to its {@link RouteTarget}. A call with a confined buffer
 * returns once the buffer is done with, since no other thread may touch it.
 */
public final class RoutedRegion {
    /** A source up to this long is done with when the call returns. */
    public static final int COPIED_AT_CALL_BYTES = Operation.INLINE_BYTES;

    private final RouteTarget target;
    private final PeerRoute route;
    private final Submitter submitter;
    private final StripeLocks guards;
    private final Copier copier;
    private final Description description;
    private final long base;
    private final long byteSize;
    private final boolean readOnly;
    private final Supplier<@Nullable MappedRegion> mapper;
    private final @Nullable NicRegion nic;
    /** Racy but safe: a region's fields are final. */
    private @Nullable MappedRegion mapped;

    private volatile boolean mappingTried;

    /**
     * What the owner says of a region.
     *
     * @param label what errors call it
     * @param base the offset by which callers name its first byte
     */
    public record Description(long id, long base, long byteSize, boolean readOnly, String label) {}

    /** Takes the way to map the memory, asked once, when the route first shares memory. It gives null if there is none. */
    public RoutedRegion(RouteTarget target, Description description, Supplier<@Nullable MappedRegion> mapper) {
        this(target, description, mapper, OptionalLong.empty());
    }

    /** Also takes, for a region whose atomics are its owner's adapter's alone, that adapter's domain. */
    public RoutedRegion(
            RouteTarget target, Description description, Supplier<@Nullable MappedRegion> mapper, OptionalLong atomicsDomain) {
        this.nic = atomicsDomain.isPresent() ? new NicRegion(target.routes.regions, atomicsDomain.getAsLong()) : null;
        this.target = target;
        this.route = target.route;
        this.submitter = new Submitter(target, description.id);
        this.guards = target.routes.guards;
        this.copier = target.routes.copier;
        this.description = description;
        this.base = description.base;
        this.byteSize = description.byteSize;
        this.readOnly = description.readOnly;
        this.mapper = mapper;
    }

    public RouteTarget target() {
        return target;
    }

    public Description description() {
        return description;
    }

    /** For memory in which the program's buffers can lie whatever the route: maps it now, so that an overlap is refused. */
    public void mapNow() {
        map();
    }

    /** Writes the whole source. */
    public void put(MemorySegment source, long at, @Nullable Completion ending) {
        long length = source.byteSize();
        long offset = checkWrite("put", at, length);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null) {
            submitter.put(region, source, null, offset, ending);
            return;
        }
        if (!region.tryWrite(source, offset, length)) {
            copyChecked(source, 0, region, offset, length, true);
        }
        done(lane, length, ending);
    }

    /** Fills the whole destination. */
    public void get(MemorySegment destination, long at, @Nullable Completion ending) {
        long length = destination.byteSize();
        long offset = checkRange("get", at, length);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null) {
            submitter.get(region, destination, null, offset, ending);
            return;
        }
        if (!region.tryRead(destination, offset, length)) {
            copyChecked(destination, 0, region, offset, length, false);
        }
        done(lane, length, ending);
    }

    private void copyChecked(MemorySegment buffer, long local, MappedRegion region, long remote, long length, boolean put) {
        Buffers.check(buffer, put);
        try {
            if (put) {
                copier.copy(buffer, local, region.memory(), remote, length);
            } else {
                copier.copy(region.memory(), remote, buffer, local, length);
            }
        } catch (IllegalStateException | InternalError _) {
            throw unusable(buffer);
        }
    }

    /** Writes pieces of the source as one operation. */
    public void put(MemorySegment source, Pieces pieces, long at, @Nullable Completion ending) {
        long offset = checkWrite("put", at, pieces.remoteExtent());
        Buffers.checkSource(source);
        movePieces(source, pieces, offset, true, ending);
    }

    /** Fills pieces of the destination as one operation. */
    public void get(MemorySegment destination, Pieces pieces, long at, @Nullable Completion ending) {
        long offset = checkRange("get", at, pieces.remoteExtent());
        Buffers.checkDestination(destination);
        movePieces(destination, pieces, offset, false, ending);
    }

    private void movePieces(
            MemorySegment buffer, Pieces pieces, long offset, boolean put, @Nullable Completion ending) {
        checkExtent(buffer, pieces);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane != null && region != null) {
            copyPieces(buffer, pieces, region, offset, put);
            done(lane, pieces.byteSize(), ending);
        } else if (put) {
            submitter.put(region, buffer, pieces, offset, ending);
        } else {
            submitter.get(region, buffer, pieces, offset, ending);
        }
    }

    private void copyPieces(MemorySegment buffer, Pieces pieces, MappedRegion region, long offset, boolean put) {
        try {
            for (long piece = 0; pieces.byteSize() > 0 && piece < pieces.count(); ) {
                int run = PieceCopies.copyRun(buffer, region.memory(), offset, pieces, piece, put);
                if (run == 0) {
                    long remote = offset + pieces.remoteOffset(piece);
                    copyChecked(buffer, pieces.localOffset(piece), region, remote, pieces.length(piece), put);
                }
                piece += Math.max(run, 1);
            }
        } catch (IllegalStateException | InternalError _) {
            throw unusable(buffer);
        }
    }

    /** Accumulates, and fetches the old elements if there is somewhere to put them. */
    public void accumulate(
            MemorySegment source,
            @Nullable MemorySegment previous,
            DataType type,
            ReduceOp op,
            long at,
            @Nullable Completion ending) {
        if (nic != null) {
            throw NicRegion.refusal("accumulates", description.label);
        }
        long length = source.byteSize();
        Buffers.checkSource(source);
        Buffers.checkElements(type, op, length);
        long offset = checkWrite("accumulate", at, length);
        checkAlignment(type, offset);
        if (previous != null) {
            checkPrevious(source, previous);
        }
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        MappedRegion visible = region != null ? region : mapped;
        if (visible != null) {
            checkApart(source, previous, visible, offset);
        }
        if (lane == null || region == null) {
            submitter.accumulate(region, source, previous, null, type, op, offset, ending);
            return;
        }
        accumulateHere(source, 0, previous, type, op, region, offset, length);
        done(lane, length, ending);
    }

    private void accumulateHere(
            MemorySegment source,
            long from,
            @Nullable MemorySegment previous,
            DataType type,
            ReduceOp op,
            MappedRegion region,
            long offset,
            long length) {
        try {
            for (long done = 0; done < length; ) {
                long count = StripeLocks.chunkLength(offset + done, length - done);
                guards.lock(region, offset + done);
                region.accumulateAndUnlock(type, op, offset + done, count, source, from + done, previous, done);
                done += count;
            }
        } catch (IllegalStateException | InternalError _) {
            throw unusable(source);
        }
    }

    /** Accumulates pieces of the source as one operation. Each is a whole number of elements, aligned at the target. */
    public void accumulate(
            MemorySegment source, Pieces pieces, DataType type, ReduceOp op, long at, @Nullable Completion ending) {
        if (nic != null) {
            throw NicRegion.refusal("accumulates", description.label);
        }
        Buffers.checkSource(source);
        Buffers.checkElements(type, op, 0);
        long offset = checkWrite("accumulate", at, pieces.remoteExtent());
        checkExtent(source, pieces);
        checkElements(pieces, type, op, offset);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        MappedRegion visible = region != null ? region : mapped;
        if (visible != null) {
            checkApart(source, pieces, visible, offset);
        }
        if (lane == null || region == null) {
            submitter.accumulate(region, source, null, pieces, type, op, offset, ending);
            return;
        }
        for (long piece = 0; pieces.byteSize() > 0 && piece < pieces.count(); piece++) {
            long remote = offset + pieces.remoteOffset(piece);
            accumulateHere(source, pieces.localOffset(piece), null, type, op, region, remote, pieces.length(piece));
        }
        done(lane, pieces.byteSize(), ending);
    }

    private void checkElements(Pieces pieces, DataType type, ReduceOp op, long offset) {
        long distinct = pieces.isStrided() ? Math.min(2, pieces.count()) : pieces.count();
        for (long piece = 0; piece < distinct; piece++) {
            Buffers.checkElements(type, op, pieces.length(piece));
            checkAlignment(type, offset + pieces.remoteOffset(piece));
        }
    }

    private static void checkExtent(MemorySegment buffer, Pieces pieces) {
        if (pieces.localExtent() > buffer.byteSize()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "pieces that reach " + pieces.localExtent() + " bytes exceed the local buffer (" + buffer.byteSize()
                            + " bytes)");
        }
    }

    /** Applies an atomic. With no ending it waits and returns the old bits; with one it gives them there, and returns 0. */
    public long atomic(AtomicOp op, DataType type, long at, long operand, long expected, @Nullable Completion ending) {
        long offset = checkWrite("atomic", at, type.byteSize());
        checkAlignment(type, offset);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null || nic != null) {
            return submitAtomic(region, op, type, offset, operand, expected, ending);
        }
        long old;
        try {
            guards.lock(region, offset);
            old = region.atomicAndUnlock(type, op, offset, operand, expected);
        } catch (IllegalStateException | InternalError _) {
            throw closed();
        }
        lane.countDirect(type.byteSize());
        if (ending == null) {
            return old;
        }
        ending.succeed(old);
        return 0;
    }

    private static void done(RouteCounters lane, long length, @Nullable Completion ending) {
        lane.countDirect(length);
        if (ending != null) {
            VarHandle.fullFence();
            ending.succeed(0);
        }
    }

    private long submitAtomic(
            @Nullable MappedRegion region,
            AtomicOp op,
            DataType type,
            long offset,
            long operand,
            long expected,
            @Nullable Completion ending) {
        if (nic != null && !NicRegion.allows(op, type)) {
            throw NicRegion.refusal(op + " on " + type, description.label);
        }
        RegisteredBlock block =
                nic == null || region == null || route.peer == target.routes.roster.rank() ? null : nic.blockOf(region);
        return submitter.atomic(region, nic != null, block, op, type, offset, operand, expected, ending);
    }

    /** Returns the memory if the route shares memory and it can be mapped. */
    private @Nullable MappedRegion reachable() {
        MappedRegion region = mapped;
        return !route.sharesMemory ? null : region != null ? region : mappingTried ? mapped : map();
    }

    private synchronized @Nullable MappedRegion map() {
        if (!mappingTried) {
            mapped = mapper.get();
            mappingTried = true;
        }
        return mapped;
    }

    /** Returns the offset from the region's first byte. */
    private long checkRange(String what, long at, long length) {
        long offset = at - base;
        if (at < base || offset > byteSize - length) {
            throw outOfBounds(what, at, length);
        }
        return offset;
    }

    private YonderException outOfBounds(String what, long offset, long length) {
        return new YonderException(
                ErrorCode.OUT_OF_BOUNDS,
                "%s of %d bytes at offset %d exceeds %s (%d bytes)"
                        .formatted(what, length, offset, description.label, byteSize));
    }

    private long checkWrite(String what, long at, long length) {
        long offset = checkRange(what, at, length);
        if (readOnly) {
            throw notWritable(what);
        }
        return offset;
    }

    private YonderException notWritable(String what) {
        return new YonderException(
                ErrorCode.INVALID_ARGUMENT, what + " cannot change " + description.label + ", which is read-only");
    }

    private void checkAlignment(DataType type, long offset) {
        if ((offset & (type.byteSize() - 1)) != 0) {
            throw misaligned(type, offset);
        }
    }

    private YonderException misaligned(DataType type, long offset) {
        return new YonderException(
                ErrorCode.INVALID_ARGUMENT,
                "offset %d is not a multiple of %d, as %s needs".formatted(base + offset, type.byteSize(), type));
    }

    private static void checkPrevious(MemorySegment source, MemorySegment previous) {
        Buffers.checkDestination(previous);
        if (previous.byteSize() != source.byteSize()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "the source has " + source.byteSize() + " bytes, but the buffer for the old elements has "
                            + previous.byteSize());
        }
        if (Buffers.overlap(source, 0, previous, 0, source.byteSize())) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "the source overlaps the buffer for the old elements");
        }
    }

    /** Elements are combined a few at a time, so a buffer that is shifted against them would be read half changed. */
    private void checkApart(MemorySegment source, @Nullable MemorySegment previous, MappedRegion region, long offset) {
        long length = source.byteSize();
        if (isShifted(source, 0, region.memory(), offset, length)
                || (previous != null && Buffers.overlap(previous, 0, region.memory(), offset, length))) {
            throw overlapping(offset, length);
        }
    }

    private void checkApart(MemorySegment source, Pieces pieces, MappedRegion region, long offset) {
        long reach = Math.max(pieces.localExtent(), pieces.remoteExtent());
        boolean near = pieces.byteSize() > 0 && Buffers.overlap(source, 0, region.memory(), offset, reach);
        for (long piece = 0; near && piece < pieces.count(); piece++) {
            long remote = offset + pieces.remoteOffset(piece);
            if (isShifted(source, pieces.localOffset(piece), region.memory(), remote, pieces.length(piece))) {
                throw overlapping(remote, pieces.length(piece));
            }
        }
    }

    private static boolean isShifted(MemorySegment source, long from, MemorySegment memory, long to, long length) {
        return Buffers.overlap(source, from, memory, to, length) && source.address() + from != memory.address() + to;
    }

    private YonderException overlapping(long offset, long length) {
        return new YonderException(
                ErrorCode.INVALID_ARGUMENT,
                "a buffer overlaps the " + length + " bytes that the accumulate changes at offset " + (base + offset)
                        + " of " + description.label + "; use a copy of it");
    }

    /** Works out which side of a failed access was at fault. */
    private YonderException unusable(MemorySegment buffer) {
        Buffers.checkSource(buffer);
        return closed();
    }

    private YonderException closed() {
        return new YonderException(
                ErrorCode.CLOSED, description.label + ", or a buffer's file, has been closed or cut short");
    }
}
