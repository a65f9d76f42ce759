package dev.yonder.core.origin;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.Copier;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.route.RouteCounters;
import dev.yonder.counters.Counter;
import dev.yonder.counters.Meter;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one implementation of a remote region. Each method has the direct lane's path first, and the ring's in {@link Submitter}. */
final class RoutedRegion implements RemoteRegion {

    private final PeerRoute route;
    private final Submitter submitter;
    private final StripeLocks locks;
    private final Copier copier;
    private final Description description;
    private final long base;
    private final long byteSize;
    private final boolean readOnly;
    private final Supplier<@Nullable Region> mapper;
    private final boolean onNic;
    private final boolean hasOpenId;
    /** Racy but safe: a region's fields are final. */
    private @Nullable MappedRegion mapped;

    /** That of a thread that has used the direct lane lately. */
    private Meter.@Nullable Cell cell;

    RoutedRegion(RouteTarget target, Description description, Supplier<@Nullable Region> mapper) {
        this.route = target.route;
        this.submitter = new Submitter(target, description);
        this.locks = target.routes.memory.locks;
        this.copier = target.routes.memory.copier;
        this.description = description;
        this.base = description.base();
        this.byteSize = description.byteSize();
        this.readOnly = description.readOnly();
        this.mapper = mapper;
        this.hasOpenId = description.id() < 0;
        this.onNic = description.atomicsDomain().isPresent();
    }

    @Override
    public Description description() {
        return description;
    }

    @Override
    public void mapNow() {
        if (mapped == null) {
            map();
        }
    }

    @Override
    public void put(MemorySegment source, long at, @Nullable Completion completion) {
        long length = source.byteSize();
        long offset = checkWrite("put", at, length);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null) {
            submitter.put(region, source, null, offset, completion);
            return;
        }
        if (!region.tryWrite(source, offset, length)) {
            copyChecked(source, 0, region, offset, length, true);
        }
        done(lane, length, completion);
    }

    @Override
    public void get(MemorySegment destination, long at, @Nullable Completion completion) {
        long length = destination.byteSize();
        long offset = checkRange("get", at, length);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null) {
            submitter.get(region, destination, null, offset, completion);
            return;
        }
        if (!region.tryRead(destination, offset, length)) {
            copyChecked(destination, 0, region, offset, length, false);
        }
        done(lane, length, completion);
    }

    /** Writes or fills the buffer, or pieces of it, if the direct lane is open. Says whether it did. */
    boolean tryDirect(boolean put, MemorySegment buffer, @Nullable Pieces pieces, long at) {
        long length = pieces == null ? buffer.byteSize() : pieces.remoteExtent();
        long offset = put ? checkWrite("put", at, length) : checkRange("get", at, length);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null) {
            return false;
        } else if (pieces != null) {
            Buffers.check(buffer, put);
            checkExtent(buffer, pieces);
            copyPieces(buffer, pieces, region, offset, put);
        } else if (!(put ? region.tryWrite(buffer, offset, length) : region.tryRead(buffer, offset, length))) {
            copyChecked(buffer, 0, region, offset, length, put);
        }
        count(lane, pieces == null ? length : pieces.byteSize());
        return true;
    }

    private void copyChecked(
            MemorySegment buffer, long local, MappedRegion region, long remote, long length, boolean put) {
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

    @Override
    public void put(MemorySegment source, Pieces pieces, long at, @Nullable Completion completion) {
        long offset = checkWrite("put", at, pieces.remoteExtent());
        Buffers.checkSource(source);
        movePieces(source, pieces, offset, true, completion);
    }

    @Override
    public void get(MemorySegment destination, Pieces pieces, long at, @Nullable Completion completion) {
        long offset = checkRange("get", at, pieces.remoteExtent());
        Buffers.checkDestination(destination);
        movePieces(destination, pieces, offset, false, completion);
    }

    private void movePieces(
            MemorySegment buffer, Pieces pieces, long offset, boolean put, @Nullable Completion completion) {
        checkExtent(buffer, pieces);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane != null && region != null) {
            copyPieces(buffer, pieces, region, offset, put);
            done(lane, pieces.byteSize(), completion);
        } else if (put) {
            submitter.put(region, buffer, pieces, offset, completion);
        } else {
            submitter.get(region, buffer, pieces, offset, completion);
        }
    }

    private void copyPieces(MemorySegment buffer, Pieces pieces, MappedRegion region, long offset, boolean put) {
        try {
            copier.copy(buffer, region.memory(), offset, pieces, put);
        } catch (IllegalStateException | InternalError _) {
            throw unusable(buffer);
        }
    }

    @Override
    public void accumulate(
            MemorySegment source,
            @Nullable MemorySegment previous,
            DataType type,
            ReduceOp op,
            long at,
            @Nullable Completion completion) {
        if (onNic) {
            throw submitter.notOnNic("accumulates");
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
        MappedRegion visible = mapped;
        if (visible != null) {
            checkApart(source, previous, visible, offset);
        }
        if (lane == null || region == null) {
            submitter.submit(Operation.Kind.ACCUMULATE, region, source, previous, null, type, op, offset, completion);
            return;
        }
        accumulateHere(source, 0, previous, type, op, region, offset, length);
        done(lane, length, completion);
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
                locks.lock(region, offset + done);
                region.accumulateAndUnlock(type, op, offset + done, count, source, from + done, previous, done);
                done += count;
            }
        } catch (IllegalStateException | InternalError _) {
            throw unusable(source);
        }
    }

    @Override
    public void accumulate(
            MemorySegment source, Pieces pieces, DataType type, ReduceOp op, long at, @Nullable Completion completion) {
        if (onNic) {
            throw submitter.notOnNic("accumulates");
        }
        Buffers.checkSource(source);
        Buffers.checkElements(type, op, 0);
        long offset = checkWrite("accumulate", at, pieces.remoteExtent());
        checkExtent(source, pieces);
        checkElements(pieces, type, op, offset);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        MappedRegion visible = mapped;
        if (visible != null) {
            checkApart(source, pieces, visible, offset);
        }
        if (lane == null || region == null) {
            submitter.submit(Operation.Kind.ACCUMULATE, region, source, null, pieces, type, op, offset, completion);
            return;
        }
        for (long piece = 0; pieces.byteSize() > 0 && piece < pieces.count(); piece++) {
            long remote = offset + pieces.remoteOffset(piece);
            accumulateHere(source, pieces.localOffset(piece), null, type, op, region, remote, pieces.length(piece));
        }
        done(lane, pieces.byteSize(), completion);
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

    @Override
    public long atomic(
            AtomicOp op, DataType type, long at, long operand, long expected, @Nullable Completion completion) {
        long offset = checkWrite("atomic", at, type.byteSize());
        checkAlignment(type, offset);
        RouteCounters lane = route.openLane();
        MappedRegion region = reachable();
        if (lane == null || region == null || onNic) {
            return submitter.atomic(region, op, type, offset, operand, expected, completion);
        }
        long old;
        try {
            if (region.isLockFree()) {
                old = region.atomic(type, op, offset, operand, expected);
            } else {
                locks.lock(region, offset);
                old = region.atomicAndUnlock(type, op, offset, operand, expected);
            }
        } catch (IllegalStateException | InternalError _) {
            throw closed();
        }
        count(lane, type.byteSize());
        if (completion == null) {
            return old;
        }
        completion.succeed(old);
        return 0;
    }

    private void count(RouteCounters lane, long bytes) {
        Meter.Cell known = cell;
        if (Counter.COUNTS && (known == null || !known.tryCount(lane, bytes))) {
            countOnMeter(lane, bytes);
        }
    }

    private void countOnMeter(RouteCounters lane, long bytes) {
        Meter.Cell offered = lane.direct(hasOpenId).countAndOffer(lane, bytes);
        if (offered != null) {
            cell = offered;
        }
    }

    private void done(RouteCounters lane, long length, @Nullable Completion completion) {
        count(lane, length);
        if (completion != null) {
            VarHandle.fullFence();
            completion.succeed(0);
        }
    }

    /** Returns the memory if the route shares memory and it can be mapped. */
    private @Nullable MappedRegion reachable() {
        MappedRegion region = mapped;
        return !route.sharesMemory ? null : region != null ? region : map();
    }

    private @Nullable MappedRegion map() {
        MappedRegion region = (MappedRegion) mapper.get();
        if (region != null) {
            mapped = region;
        }
        return region;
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
                        .formatted(what, length, offset, description.label(), byteSize));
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
                ErrorCode.INVALID_ARGUMENT, what + " cannot change " + description.label() + ", which is read-only");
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
        if (Copies.overlap(source, 0, previous, 0, source.byteSize())) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "the source overlaps the buffer for the old elements");
        }
    }

    /** Elements are combined a few at a time, so a buffer that is shifted against them would be read half changed. */
    private void checkApart(MemorySegment source, @Nullable MemorySegment previous, MappedRegion region, long offset) {
        long length = source.byteSize();
        if (isShifted(source, 0, region.memory(), offset, length)
                || (previous != null && Copies.overlap(previous, 0, region.memory(), offset, length))) {
            throw overlapping(offset, length);
        }
    }

    private void checkApart(MemorySegment source, Pieces pieces, MappedRegion region, long offset) {
        long reach = Math.max(pieces.localExtent(), pieces.remoteExtent());
        boolean near = pieces.byteSize() > 0 && Copies.overlap(source, 0, region.memory(), offset, reach);
        for (long piece = 0; near && piece < pieces.count(); piece++) {
            long remote = offset + pieces.remoteOffset(piece);
            if (isShifted(source, pieces.localOffset(piece), region.memory(), remote, pieces.length(piece))) {
                throw overlapping(remote, pieces.length(piece));
            }
        }
    }

    private static boolean isShifted(MemorySegment source, long from, MemorySegment memory, long to, long length) {
        return Copies.overlap(source, from, memory, to, length) && source.address() + from != memory.address() + to;
    }

    private YonderException overlapping(long offset, long length) {
        return new YonderException(
                ErrorCode.INVALID_ARGUMENT,
                "a buffer overlaps the " + length + " bytes that the accumulate changes at offset " + (base + offset)
                        + " of " + description.label() + "; use a copy of it");
    }

    /** Works out which side of a failed access was at fault. */
    private YonderException unusable(MemorySegment buffer) {
        Buffers.checkSource(buffer);
        return closed();
    }

    private YonderException closed() {
        return new YonderException(
                ErrorCode.CLOSED, description.label() + ", or a buffer's file, has been closed or cut short");
    }
}
