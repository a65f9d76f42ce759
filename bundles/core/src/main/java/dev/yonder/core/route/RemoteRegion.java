package dev.yonder.core.route;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.memory.Buffers;
import dev.yonder.core.memory.Copier;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.Guards;
import dev.yonder.core.memory.Region;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.memory.Words;
import dev.yonder.core.progress.Ending;
import dev.yonder.core.progress.ResultCell;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a rank exposes, as an origin sees it. It checks each operation, and then either does it on the direct lane
 * or publishes it to the ring. Any thread but the role's holder. Steady traffic allocates nothing.
 *
 * <p>An operation with an ending reports there; one without reports to its {@link Target}. A call with a confined buffer
 * returns once the buffer is done with, since no other thread may touch it.
 */
public final class RemoteRegion {
    /** A source up to this long is done with when the call returns. */
    public static final int COPIED_AT_CALL_BYTES = Operation.INLINE_BYTES;

    private final Target target;
    private final PeerRoute route;
    private final OperationRing ring;
    private final Guards guards;
    private final Copier copier;
    private final Description description;
    private final long base;
    private final long byteSize;
    private final boolean readOnly;
    private final Supplier<@Nullable Region> mapper;
    private final @Nullable NicWords nic;
    /** Racy but safe: a region's fields are final. */
    private @Nullable Region mapped;

    private volatile boolean mappingTried;

    /**
     * What the owner says of a region.
     *
     * @param label what errors call it
     * @param base the offset by which callers name its first byte
     */
    public record Description(long id, long base, long byteSize, boolean readOnly, String label) {}

    /** Takes the way to map the memory, asked once, when the route first shares memory. It gives null if there is none. */
    public RemoteRegion(Target target, Description description, Supplier<@Nullable Region> mapper) {
        this(target, description, mapper, OptionalLong.empty());
    }

    /** Also takes, for a region whose atomics are its owner's adapter's alone, that adapter's domain. */
    public RemoteRegion(
            Target target, Description description, Supplier<@Nullable Region> mapper, OptionalLong atomicsDomain) {
        this.nic = atomicsDomain.isPresent() ? new NicWords(target.routes.regions, atomicsDomain.getAsLong()) : null;
        this.target = target;
        this.route = target.route;
        this.ring = target.routes.ring;
        this.guards = target.routes.guards;
        this.copier = target.routes.copier;
        this.description = description;
        this.base = description.base;
        this.byteSize = description.byteSize;
        this.readOnly = description.readOnly;
        this.mapper = mapper;
    }

    public Target target() {
        return target;
    }

    public Description description() {
        return description;
    }

    /** Writes the whole source.  */
    public void put(MemorySegment source, long at, @Nullable Ending ending) {
        long length = source.byteSize();
        long offset = checkWrite("put", at, length);
        if (length != Long.BYTES || ending != null || !putWord(source, offset)) {
            putBytes(source, offset, length, ending);
        }
    }

    private boolean putWord(MemorySegment source, long offset) {
        Region region = mapped;
        if (region == null) {
            return false;
        }
        try {
            RouteCounters lane = route.openLane();
            if (lane != null) {
                Words.put(region, offset, Words.read(source));
                lane.countDirectWord();
                return true;
            }
            if (!route.sharesMemory || !ring.tryWord(route, region, Words.PUT, offset, Words.read(source), 0)) {
                return false;
            }
            ring.endWord();
            return true;
        } catch (IllegalStateException | WrongThreadException | InternalError _) {
            throw unusable(source);
        }
    }

    private void putBytes(MemorySegment source, long offset, long length, @Nullable Ending ending) {
        RouteCounters lane = route.openLane();
        Region region = lane == null ? null : mapped();
        if (lane == null || region == null) {
            submit(Operation.Kind.PUT, source, null, null, length, DataType.BYTE, ReduceOp.REPLACE, offset, ending);
            return;
        }
        try {
            copier.copy(source, 0, region.memory(), offset, length);
        } catch (IllegalStateException | WrongThreadException | InternalError _) {
            throw unusable(source);
        }
        done(lane, length, ending);
    }

    /** Fills the whole destination. */
    public void get(MemorySegment destination, long at, @Nullable Ending ending) {
        long length = destination.byteSize();
        long offset = checkRange("get", at, length);
        if (length != Long.BYTES || ending != null || !getWord(destination, offset)) {
            getBytes(destination, offset, length, ending);
        }
    }

    private boolean getWord(MemorySegment destination, long offset) {
        Region region = mapped;
        if (region == null || destination.isReadOnly()) {
            return false;
        }
        try {
            RouteCounters lane = route.openLane();
            if (lane != null) {
                Words.write(destination, Words.get(region, offset));
                lane.countDirectWord();
                return true;
            }
            if (!route.sharesMemory || !ring.tryWord(route, region, Words.GET, offset, 0, 0)) {
                return false;
            }
            Words.write(destination, ring.endWord());
            return true;
        } catch (IllegalStateException | WrongThreadException | InternalError _) {
            throw unusable(destination);
        }
    }

    private void getBytes(MemorySegment destination, long offset, long length, @Nullable Ending ending) {
        RouteCounters lane = route.openLane();
        Region region = lane == null ? null : mapped();
        if (lane == null || region == null || destination.isReadOnly()) {
            submit(
                    Operation.Kind.GET,
                    null,
                    destination,
                    null,
                    length,
                    DataType.BYTE,
                    ReduceOp.REPLACE,
                    offset,
                    ending);
            return;
        }
        try {
            copier.copy(region.memory(), offset, destination, 0, length);
        } catch (IllegalStateException | WrongThreadException | InternalError _) {
            throw unusable(destination);
        }
        done(lane, length, ending);
    }

    /** Writes pieces of the source as one operation. */
    public void put(MemorySegment source, Pieces pieces, long at, @Nullable Ending ending) {
        long offset = checkWrite("put", at, pieces.remoteExtent());
        Buffers.checkSource(source);
        movePieces(source, pieces, offset, true, ending);
    }

    /** Fills pieces of the destination as one operation. */
    public void get(MemorySegment destination, Pieces pieces, long at, @Nullable Ending ending) {
        long offset = checkRange("get", at, pieces.remoteExtent());
        Buffers.checkDestination(destination);
        movePieces(destination, pieces, offset, false, ending);
    }

    private void movePieces(MemorySegment buffer, Pieces pieces, long offset, boolean put, @Nullable Ending ending) {
        checkExtent(buffer, pieces);
        RouteCounters lane = route.openLane();
        Region region = lane == null ? null : mapped();
        if (lane == null || region == null) {
            submit(
                    put ? Operation.Kind.PUT : Operation.Kind.GET,
                    put ? buffer : null,
                    put ? null : buffer,
                    pieces,
                    pieces.byteSize(),
                    DataType.BYTE,
                    ReduceOp.REPLACE,
                    offset,
                    ending);
            return;
        }
        try {
            for (long piece = 0; pieces.byteSize() > 0 && piece < pieces.count(); piece++) {
                long local = pieces.localOffset(piece);
                long remote = offset + pieces.remoteOffset(piece);
                if (put) {
                    copier.copy(buffer, local, region.memory(), remote, pieces.length(piece));
                } else {
                    copier.copy(region.memory(), remote, buffer, local, pieces.length(piece));
                }
            }
        } catch (IllegalStateException | InternalError _) {
            throw unusable(buffer);
        }
        done(lane, pieces.byteSize(), ending);
    }

    /** Accumulates, and fetches the old elements if there is somewhere to put them. */
    public void accumulate(
            MemorySegment source,
            @Nullable MemorySegment previous,
            DataType type,
            ReduceOp op,
            long at,
            @Nullable Ending ending) {
        if (nic != null) {
            throw NicWords.refusal("accumulates", description.label);
        }
        long length = source.byteSize();
        Buffers.checkSource(source);
        Buffers.checkElements(type, op, length);
        long offset = checkWrite("accumulate", at, length);
        checkAlignment(type, offset);
        if (previous != null) {
            checkPrevious(source, previous);
        }
        Region region = route.sharesMemory ? mapped() : null;
        if (region != null) {
            checkApart(source, previous, region, offset);
        }
        RouteCounters lane = route.openLane();
        if (lane == null || region == null) {
            submit(Operation.Kind.ACCUMULATE, source, previous, null, length, type, op, offset, ending);
            return;
        }
        try {
            for (long done = 0; done < length; ) {
                long count = Guards.chunkLength(offset + done, length - done);
                guards.lock(region.guard(), Guards.stripeOf(offset + done));
                region.accumulateAndUnlock(type, op, offset + done, count, source, done, previous, done);
                done += count;
            }
        } catch (IllegalStateException | InternalError _) {
            throw unusable(source);
        }
        done(lane, length, ending);
    }

    /** Accumulates pieces of the source as one operation. Each is a whole number of elements, aligned at the target. */
    public void accumulate(
            MemorySegment source, Pieces pieces, DataType type, ReduceOp op, long at, @Nullable Ending ending) {
        if (nic != null) {
            throw NicWords.refusal("accumulates", description.label);
        }
        Buffers.checkSource(source);
        Buffers.checkElements(type, op, 0);
        long offset = checkWrite("accumulate", at, pieces.remoteExtent());
        checkExtent(source, pieces);
        Region region = route.sharesMemory ? mapped() : null;
        for (long piece = 0; piece < pieces.count(); piece++) {
            Buffers.checkElements(type, op, pieces.length(piece));
            checkAlignment(type, offset + pieces.remoteOffset(piece));
            if (region != null) {
                checkApart(
                        source.asSlice(pieces.localOffset(piece), pieces.length(piece)),
                        null,
                        region,
                        offset + pieces.remoteOffset(piece));
            }
        }
        submit(Operation.Kind.ACCUMULATE, source, null, pieces, pieces.byteSize(), type, op, offset, ending);
    }

    private static void checkExtent(MemorySegment buffer, Pieces pieces) {
        if (pieces.localExtent() > buffer.byteSize()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "pieces that reach " + pieces.localExtent() + " bytes exceed the local buffer (" + buffer.byteSize()
                            + " bytes)");
        }
    }

    /** As {@link #atomic}, for {@link Words#ADD} or {@link Words#COMPARE_AND_SWAP} on an {@code INT64}, and waiting. */
    public long updateWord(int op, long at, long operand, long expected) {
        long offset = checkWrite("atomic", at, Long.BYTES);
        Region region = mapped;
        if (region != null && nic == null && (offset & (Long.BYTES - 1)) == 0) {
            RouteCounters lane = route.openLane();
            if (lane != null) {
                try {
                    guards.lock(region.guard(), Guards.stripeOf(offset));
                    long old = Words.updateAndUnlock(region, op, offset, operand, expected);
                    lane.countDirectWord();
                    return old;
                } catch (IllegalStateException | InternalError _) {
                    throw closed();
                }
            }
            if (route.sharesMemory && ring.tryWord(route, region, op, offset, operand, expected)) {
                return ring.endWord();
            }
        }
        return atomic(
                op == Words.ADD ? AtomicOp.ADD : AtomicOp.COMPARE_AND_SWAP,
                DataType.INT64,
                at,
                operand,
                expected,
                null);
    }

    /** Applies an atomic. With no ending it waits and returns the old bits; with one it gives them there, and returns 0. */
    public long atomic(AtomicOp op, DataType type, long at, long operand, long expected, @Nullable Ending ending) {
        long offset = checkWrite("atomic", at, type.byteSize());
        checkAlignment(type, offset);
        RouteCounters lane = route.openLane();
        Region region = lane == null ? null : mapped();
        if (lane == null || region == null || nic != null) {
            return submitAtomic(op, type, offset, operand, expected, ending);
        }
        long old;
        try {
            guards.lock(region.guard(), Guards.stripeOf(offset));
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

    private static void done(RouteCounters lane, long length, @Nullable Ending ending) {
        lane.countDirect(length);
        if (ending != null) {
            VarHandle.fullFence();
            ending.succeed(0);
        }
    }

    private long submitAtomic(
            AtomicOp op, DataType type, long offset, long operand, long expected, @Nullable Ending ending) {
        if (nic != null && !NicWords.allows(op, type)) {
            throw NicWords.refusal(op + " on " + type, description.label);
        }
        Region region = route.sharesMemory ? mapped() : null;
        RegisteredBlock block =
                nic == null || region == null || route.peer == target.routes.roster.rank() ? null : nic.blockOf(region);
        ResultCell cell = ending == null ? ResultCell.take() : null;
        long sequence = target.claim();
        try {
            Operation operation = fill(
                    sequence, Operation.Kind.ATOMIC, region, offset, type.byteSize(), cell == null ? ending : cell);
            operation.type = type;
            operation.atomicOp = op;
            operation.onNic = nic != null;
            operation.mappedBlock = block;
            operation.operand = operand;
            operation.expected = expected;
        } finally {
            ring.publish(sequence);
        }
        return cell == null ? 0 : await(cell);
    }

    private void submit(
            Operation.Kind kind,
            @Nullable MemorySegment source,
            @Nullable MemorySegment destination,
            @Nullable Pieces pieces,
            long length,
            DataType type,
            ReduceOp op,
            long offset,
            @Nullable Ending ending) {
        if (source != null) {
            Buffers.checkSource(source);
        }
        if (destination != null) {
            Buffers.checkDestination(destination);
        }
        boolean inline = pieces == null && length <= Operation.INLINE_BYTES;
        boolean confinedResult = destination != null && Buffers.isConfined(destination);
        boolean confined = confinedResult || (source != null && !inline && Buffers.isConfined(source));
        Region region = route.sharesMemory ? mapped() : null;
        ResultCell cell = confinedResult && ending == null ? ResultCell.take() : null;
        long sequence = target.claim();
        Operation operation = fill(sequence, kind, region, offset, length, cell == null ? ending : cell);
        try {
            operation.pieces = pieces;
            operation.type = type;
            operation.reduceOp = op;
            operation.destination = destination;
            operation.owner = confined ? Thread.currentThread() : null;
            operation.source = source != null && inline ? operation.inline : source;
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

    private Operation fill(
            long sequence,
            Operation.Kind kind,
            @Nullable Region region,
            long offset,
            long length,
            @Nullable Ending ending) {
        Operation operation = ring.at(sequence);
        operation.kind = kind;
        operation.target = target;
        operation.issuer = Thread.currentThread();
        operation.ending = ending;
        operation.mapped = region;
        operation.id = description.id;
        operation.offset = offset;
        operation.length = length;
        return operation;
    }

    private long await(ResultCell cell) {
        ring.drain();
        return cell.await(route.engine);
    }

    private @Nullable Region mapped() {
        Region region = mapped;
        return region != null ? region : mappingTried ? mapped : map();
    }

    private synchronized @Nullable Region map() {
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
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, what + " cannot change " + description.label + ", which is read-only");
        }
        return offset;
    }

    private void checkAlignment(DataType type, long offset) {
        if ((offset & (type.byteSize() - 1)) != 0) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "offset %d is not a multiple of %d, as %s needs".formatted(base + offset, type.byteSize(), type));
        }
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
    private void checkApart(MemorySegment source, @Nullable MemorySegment previous, Region region, long offset) {
        MemorySegment memory = region.memory();
        long length = source.byteSize();
        if ((Buffers.overlap(source, 0, memory, offset, length) && source.address() != memory.address() + offset)
                || (previous != null && Buffers.overlap(previous, 0, memory, offset, length))) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "a buffer overlaps the " + length + " bytes that the accumulate changes at offset "
                            + (base + offset) + " of " + description.label + "; use a copy of it");
        }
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
