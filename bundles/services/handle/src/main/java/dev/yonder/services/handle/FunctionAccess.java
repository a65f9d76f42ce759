package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.handle.Functions;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Calls the functions of a handle, with one tag. Thread-safe. */
final class FunctionAccess implements HandleAccess {
    /** A source this long is copied only after earlier ones have been sent, which limits the copies on the heap. */
    private static final long LARGE_BYTES = 64 << 10;

    private final Lease lease;
    private final HandleName name;
    private final Target target;
    private final PendingCalls calls;

    FunctionAccess(Lease lease, HandleName name) {
        this.lease = lease;
        this.name = name;
        this.calls = PendingCalls.of(lease);
        this.target = lease.mesh().target(name.owner());
    }

    @Override
    public Target target() {
        return target;
    }

    private void move(Transfer transfer, MemorySegment buffer, long offset) {
        Segments.check(buffer, transfer.isPut, 0);
        check(offset, buffer.byteSize());
        transfer.startPart(transfer.isPut ? () -> put(buffer, offset, transfer) : () -> get(buffer, offset, transfer));
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, @Nullable Pieces pieces, long offset) {
        if (pieces == null) {
            move(transfer, buffer, offset);
            return;
        }
        Segments.check(buffer, transfer.isPut, pieces.localExtent());
        if (offset > Long.MAX_VALUE - pieces.remoteExtent()) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS, "pieces from offset " + offset + " reach past the largest offset");
        }
        check(offset, 0);
        long count = pieces.byteSize() == 0 ? 0 : pieces.count();
        for (long piece = 0; pieces.byteSize() > Functions.MAX_BYTES && piece < count; piece++) {
            check(offset, pieces.length(piece));
        }
        transfer.runOrFail(() -> {
            for (long piece = 0; piece < count; piece++) {
                if (pieces.length(piece) > 0) {
                    MemorySegment slice = buffer.asSlice(pieces.localOffset(piece), pieces.length(piece));
                    move(transfer, slice, offset + pieces.remoteOffset(piece));
                }
            }
        });
    }

    /** Fetches, and then calls the completion that the given function makes for the data. A failure goes to the last argument. */
    void fetch(long offset, long length, Function<MemorySegment, Completion> onData, Completion onFailure) {
        check(offset, length);
        AtomicBoolean failureSeen = new AtomicBoolean();
        whenEnded(
                calls.call(target, name, CallMessage.encodeGet(name.tag(), offset, length), 0, failureSeen::get),
                data -> onData.apply(Segments.alignedCopy(MemorySegment.ofArray(data)))
                        .succeed(0),
                fault -> onFailure.fail(fault, () -> failureSeen.set(true)));
    }

    private void check(long offset, long length) {
        if (offset < 0) {
            throw new YonderException(ErrorCode.OUT_OF_BOUNDS, "offset " + offset + " is negative");
        }
        if (length > Functions.MAX_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    length + " bytes are past the limit of " + Functions.MAX_BYTES + " for one call of a function");
        }
        target.checkReachable();
    }

    private void put(MemorySegment source, long offset, Transfer transfer) {
        if (source.byteSize() >= LARGE_BYTES) {
            target.flushLocal();
        }
        byte[] message = CallMessage.encodePut(name.tag(), offset, source);
        whenEnded(
                calls.call(target, name, message, source.byteSize(), transfer::isFailureSeen),
                _ -> transfer.succeed(0),
                transfer::fail);
    }

    private void get(MemorySegment destination, long offset, Transfer transfer) {
        byte[] message = CallMessage.encodeGet(name.tag(), offset, destination.byteSize());
        Promise<byte[]> reply = calls.call(target, name, message, 0, transfer::isFailureSeen);
        if (Buffers.isConfined(destination)) {
            // Only this thread may write the destination. Once the reply is here, the callback runs on this thread.
            lease.progress().await(reply::hasEnded);
        }
        whenEnded(reply, data -> finishGet(destination, data, transfer), transfer::fail);
    }

    private void finishGet(MemorySegment destination, byte[] data, Transfer transfer) {
        if (data.length != destination.byteSize()) {
            String text = data.length + " bytes came for a get of " + destination.byteSize();
            throw new YonderException(
                    ErrorCode.PROTOCOL_ERROR, text, target.peer().rank().orElse(-1));
        }
        try {
            destination.copyFrom(MemorySegment.ofArray(data));
        } catch (IllegalStateException | InternalError _) {
            throw new YonderException(ErrorCode.CLOSED, "the destination was closed while its get was in flight");
        }
        transfer.succeed(0);
    }

    /** Passes on the reply or the failure. The callbacks may run while the progress lock is held. */
    private static void whenEnded(Promise<byte[]> reply, Consumer<byte[]> take, Consumer<Fault> fail) {
        reply.onEnd((data, fault) -> {
            try {
                if (fault == null) {
                    take.accept(Objects.requireNonNull(data));
                } else {
                    fail.accept(fault);
                }
            } catch (YonderException e) {
                fail.accept(Fault.of(e));
            }
        });
    }
}
