package dev.yonder.services.handle;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.core.Region;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.Handle;
import dev.yonder.handle.PutChannel;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A handle as one lease of one rank holds it. It connects to the owner on first use. Thread-safe. */
final class RankHandle implements Handle {
    private static final long MAX_FETCH_BYTES = 1 << 30;

    private final Lease lease;
    private final HandleName name;
    private final Runnable openCheck;
    private final @Nullable Supplier<@Nullable Region> mapper;
    /** Created on first use. Threads that race create equivalent instances. */
    private volatile @Nullable HandleAccess access;

    /** {@code openCheck} throws once the handle may no longer be used. {@link MemoryAccess} describes the mapper. */
    RankHandle(Lease lease, HandleName name, Runnable openCheck, @Nullable Supplier<@Nullable Region> mapper) {
        this.lease = lease;
        this.name = name;
        this.openCheck = openCheck;
        this.mapper = mapper;
    }

    static RankHandle byMessages(Lease lease, HandleName name) {
        return new RankHandle(lease, name, lease::checkServing, null);
    }

    HandleAccess access() {
        HandleAccess known = access;
        if (known == null) {
            known = name.targetsMemory() ? new MemoryAccess(lease, name, mapper) : new FunctionAccess(lease, name);
            access = known;
        }
        return known;
    }

    void checkOpen() {
        openCheck.run();
    }

    /** Checks a call with a whole buffer, and returns its offset in bytes. */
    long checkedOffset(MemorySegment buffer, long offset) {
        checkOpen();
        Segments.elementsIn(buffer, name.type().byteSize());
        return bytesOf(offset);
    }

    private long bytesOf(long elements) {
        try {
            return Math.multiplyExact(elements, name.type().byteSize());
        } catch (ArithmeticException _) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS,
                    elements + " elements of " + name.type() + " reach past the largest offset");
        }
    }

    @Override
    public byte[] toBytes() {
        return name.encode();
    }

    @Override
    public int owner() {
        return name.owner();
    }

    @Override
    public OptionalLong byteSize() {
        return name.hasMemory() ? OptionalLong.of(name.byteSize()) : OptionalLong.empty();
    }

    @Override
    public Handle withTag(long tag) {
        HandleName.checkTag(tag);
        return new RankHandle(lease, name.with(tag, name.type()), openCheck, mapper);
    }

    @Override
    public Handle as(DataType type) {
        return new RankHandle(lease, name.with(name.tag(), Objects.requireNonNull(type, "type")), openCheck, mapper);
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, long offset) {
        return move(true, source, offset);
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, Pieces pieces, long offset) {
        return move(true, source, pieces, offset);
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, long offset) {
        return move(false, destination, offset);
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, Pieces pieces, long offset) {
        return move(false, destination, pieces, offset);
    }

    private Request<Void> move(boolean isPut, MemorySegment buffer, long offset) {
        long at = checkedOffset(buffer, offset);
        return Transfer.start(lease.progress(), isPut, transfer -> access().move(transfer, buffer, at));
    }

    private Request<Void> move(boolean isPut, MemorySegment buffer, Pieces pieces, long offset) {
        long at = checkedOffset(buffer, offset);
        return Transfer.start(lease.progress(), isPut, transfer -> access().move(transfer, buffer, pieces, at));
    }

    @Override
    public Request<MemorySegment> fetchAsync(long offset, long length) {
        checkOpen();
        if (length < ALL) {
            throw Segments.invalid("length " + length + " is negative, and is not Handle.ALL");
        }
        long at = bytesOf(offset);
        long wanted = length == ALL ? ALL : bytesOf(length);
        if (access() instanceof FunctionAccess functions) {
            return functions.fetch(at, wanted);
        }
        MemorySegment data = Segments.allocate(fetchedBytes(at, wanted));
        Promise<MemorySegment> request = new Promise<>(lease.progress());
        ((MemoryAccess) access()).region().get(data, at, request.completion(_ -> data));
        return request;
    }

    /** Checks the bounds of a fetch, and returns its length in bytes. */
    private long fetchedBytes(long at, long wanted) {
        long rest = name.byteSize() - at;
        if (at < 0 || rest < Math.max(wanted, 0)) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS,
                    "fetch of %s bytes at offset %d exceeds %s (%d bytes)"
                            .formatted(wanted == ALL ? "all" : wanted, at, name.label(), name.byteSize()));
        }
        long length = wanted == ALL ? rest - rest % name.type().byteSize() : wanted;
        if (length > MAX_FETCH_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a fetch of " + length + " bytes is past the limit of " + MAX_FETCH_BYTES + "; getAsync has none");
        }
        return length;
    }

    @Override
    public PutChannel openPutChannel() {
        return openChannel();
    }

    @Override
    public GetChannel openGetChannel() {
        return openChannel();
    }

    private MemoryChannel openChannel() {
        checkOpen();
        if (!name.targetsMemory()) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED, "a channel needs memory, but the requests of " + this + " go to functions");
        }
        return lease.adopt(new MemoryChannel(lease, this, new MemoryAccess(lease, name, mapper)));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RankHandle that && name.equals(that.name);
    }

    @Override
    public int hashCode() {
        return name.hashCode();
    }

    @Override
    public String toString() {
        return name.label()
                + (name.tag() == NO_TAG ? "" : " with tag " + name.tag())
                + (name.type() == DataType.BYTE ? "" : " as " + name.type());
    }
}
