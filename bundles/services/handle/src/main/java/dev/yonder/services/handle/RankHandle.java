package dev.yonder.services.handle;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.core.RemoteRegion;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.Handle;
import dev.yonder.handle.PutChannel;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A handle as one lease holds it. It connects to the owner on first use. Thread-safe. */
final class RankHandle implements Handle {
    private static final long MAX_FETCH_BYTES = 1 << 30;

    private final Lease lease;
    private final HandleName name;
    private final Runnable openCheck;
    private final OptionalLong notice;

    /** Made on first use, and shared by the views with one tag. Threads that race make equivalent ones. */
    private final AtomicReference<@Nullable HandleAccess> access;

    /** {@code openCheck} throws once the handle may no longer be used. */
    RankHandle(Lease lease, HandleName name, Runnable openCheck) {
        this(lease, name, openCheck, OptionalLong.empty(), new AtomicReference<>());
    }

    private RankHandle(
            Lease lease,
            HandleName name,
            Runnable openCheck,
            OptionalLong notice,
            AtomicReference<@Nullable HandleAccess> access) {
        this.lease = lease;
        this.name = name;
        this.openCheck = openCheck;
        this.notice = notice;
        this.access = access;
    }

    HandleAccess access() {
        HandleAccess known = access.get();
        return known != null ? known : connect();
    }

    private HandleAccess connect() {
        HandleAccess made = name.targetsFunctions()
                ? new FunctionAccess(lease, name)
                : name.kind() == HandleName.Kind.FILE
                        ? new FileAccess(lease, name)
                        : MemoryAccess.of(lease.mesh(), name);
        access.set(made);
        return made;
    }

    void checkOpen() {
        openCheck.run();
    }

    /** Checks a call with a whole buffer, and returns its offset in bytes. */
    long checkedOffset(MemorySegment buffer, long offset) {
        checkOpen();
        if (name.type() == DataType.BYTE) {
            return offset;
        }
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
        return peer().rank().orElse(-1);
    }

    @Override
    public Peer peer() {
        return lease.mesh().peer(name.owner());
    }

    @Override
    public OptionalLong byteSize() {
        return name.kind() == HandleName.Kind.FUNCTIONS ? OptionalLong.empty() : OptionalLong.of(name.byteSize());
    }

    @Override
    public Handle withTag(long tag) {
        HandleName.checkTag(tag);
        return new RankHandle(lease, name.with(tag, name.type()), openCheck, notice, new AtomicReference<>());
    }

    @Override
    public Handle as(DataType type) {
        return new RankHandle(
                lease, name.with(name.tag(), Objects.requireNonNull(type, "type")), openCheck, notice, access);
    }

    @Override
    public Handle withNotice(long value) {
        return new RankHandle(lease, name, openCheck, OptionalLong.of(value), access);
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, long offset) {
        return move(true, source, checkedOffset(source, offset));
    }

    @Override
    public Request<Void> putAsync(MemorySegment source, Pieces pieces, long offset) {
        return request(true, source, Objects.requireNonNull(pieces, "pieces"), checkedOffset(source, offset));
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, long offset) {
        return move(false, destination, checkedOffset(destination, offset));
    }

    @Override
    public Request<Void> getAsync(MemorySegment destination, Pieces pieces, long offset) {
        return request(
                false, destination, Objects.requireNonNull(pieces, "pieces"), checkedOffset(destination, offset));
    }

    private Request<Void> move(boolean isPut, MemorySegment buffer, long at) {
        return notice.isEmpty() && access() instanceof MemoryAccess memory
                ? memory.region().move(isPut, buffer, at)
                : request(isPut, buffer, null, at);
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    private Request<Void> request(boolean isPut, MemorySegment buffer, @Nullable Pieces pieces, long at) {
        Promise<Void> request = new Promise<>(lease.progress());
        start(isPut, buffer, pieces, at, request.completion(_ -> null));
        return request;
    }

    /** Starts a transfer at an offset in bytes, with its notice. If it throws, it has started nothing. */
    void start(boolean isPut, MemorySegment buffer, @Nullable Pieces pieces, long at, Completion completion) {
        long extent = pieces == null ? buffer.byteSize() : pieces.remoteExtent();
        if (isPut && extent == 0 && notice.isPresent() && name.tag() == NO_TAG) {
            if (!name.targetsFunctions()) {
                name.checkRange(lease.mesh(), "put", at, 0);
            }
            access().target().send(name.id(), 0, NoticeQueue.encode(notice.getAsLong(), at, 0), completion);
        } else {
            access().move(isPut, buffer, pieces, at, noticed(at, extent, completion));
        }
    }

    private Completion noticed(long at, long length, Completion completion) {
        return notice.isEmpty()
                ? completion
                : access().target().thenSend(name.id(), NoticeQueue.encode(notice.getAsLong(), at, length), completion);
    }

    @Override
    public Request<MemorySegment> fetchAsync(long offset, long length) {
        checkOpen();
        if (length < ALL) {
            throw Segments.invalid("length " + length + " is negative, and is not Handle.ALL");
        }
        long at = bytesOf(offset);
        long wanted = length == ALL ? ALL : bytesOf(length);
        Promise<MemorySegment> request = new Promise<>(lease.progress());
        if (access() instanceof FunctionAccess functions) {
            functions.fetch(
                    at,
                    wanted,
                    data -> noticed(at, data.byteSize(), request.completion(_ -> data)),
                    request.completion(_ -> MemorySegment.NULL));
        } else {
            MemorySegment data = Buffers.allocate(fetchedBytes(at, wanted));
            start(false, data, null, at, request.completion(_ -> data));
        }
        return request;
    }

    /** Checks the bounds of a fetch, and returns its length in bytes. */
    private long fetchedBytes(long at, long wanted) {
        name.checkRange(lease.mesh(), "fetch", at, wanted);
        long rest = name.byteSize() - at;
        long length = wanted == ALL ? rest - rest % name.type().byteSize() : wanted;
        if (length > MAX_FETCH_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a fetch of " + length + " bytes is past the limit of " + MAX_FETCH_BYTES + "; getAsync has none");
        }
        return length;
    }

    @Override
    public long fetchAndAdd(long offset, long operand) {
        return atomic(AtomicOp.ADD, offset, operand, 0);
    }

    @Override
    public long compareAndSwap(long offset, long expected, long value) {
        return atomic(AtomicOp.COMPARE_AND_SWAP, offset, value, expected);
    }

    private long atomic(AtomicOp op, long offset, long operand, long expected) {
        return notice.isEmpty()
                ? atomicRegion().atomic(op, DataType.INT64, bytesOf(offset), operand, expected, null)
                : atomicAsync(op, DataType.INT64, offset, operand, expected).join();
    }

    @Override
    public Request<Long> fetchIntegerAsync(AtomicOp op, DataType type, long offset, long operand) {
        if (Objects.requireNonNull(op, "op") == AtomicOp.COMPARE_AND_SWAP) {
            throw Segments.invalid(op + " needs an expected value; call compareAndSwapIntegerAsync");
        }
        return atomicAsync(op, type, offset, operand, 0);
    }

    @Override
    public Request<Long> compareAndSwapIntegerAsync(DataType type, long offset, long expected, long value) {
        return atomicAsync(AtomicOp.COMPARE_AND_SWAP, type, offset, value, expected);
    }

    private Promise<Long> atomicAsync(AtomicOp op, DataType type, long offset, long operand, long expected) {
        if (type.isFloatingPoint() || type.byteSize() < Integer.BYTES) {
            throw Segments.invalid("a handle's atomics need an integer of 32 or 64 bits, and not " + type);
        }
        RemoteRegion.Open region = atomicRegion();
        long at = bytesOf(offset);
        Promise<Long> request = new Promise<>(lease.progress());
        region.atomic(op, type, at, operand, expected, noticed(at, type.byteSize(), request.completion(Long::valueOf)));
        return request;
    }

    private RemoteRegion.Open atomicRegion() {
        checkOpen();
        if (name.kind() != HandleName.Kind.HEAP && access() instanceof MemoryAccess memory) {
            return memory.region();
        }
        String server =
                name.targetsFunctions() ? "functions" : name.kind() == HandleName.Kind.FILE ? "a file" : "heap memory";
        throw new YonderException(
                ErrorCode.UNSUPPORTED, "atomics need native memory, but the requests of " + this + " go to " + server);
    }

    @Override
    public PutChannel openPutChannel() {
        return openChannel();
    }

    @Override
    public GetChannel openGetChannel() {
        return openChannel();
    }

    private HandleChannel openChannel() {
        checkOpen();
        if (name.targetsFunctions()) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED, "a channel needs memory, but the requests of " + this + " go to functions");
        }
        return lease.adopt(
                notice.isPresent() || name.kind() == HandleName.Kind.FILE
                        ? new CountingChannel(lease, this)
                        : new MemoryChannel(lease, this, MemoryAccess.of(lease.mesh(), name)));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Handle that && Arrays.equals(toBytes(), that.toBytes());
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(toBytes());
    }

    @Override
    public String toString() {
        return name.label(lease.mesh())
                + (name.tag() == NO_TAG ? "" : " with tag " + name.tag())
                + (name.type() == DataType.BYTE ? "" : " as " + name.type());
    }
}
