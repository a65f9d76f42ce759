package dev.yonder.core.route;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.PieceCopies;
import dev.yonder.core.memory.PinnableArena;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.port.Ports;
import dev.yonder.core.rdma.NicAtomics;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Outbox;
import dev.yonder.core.wire.PeerStream;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Serves one peer's operations on this rank's memory, with the progress lock held. It trusts no field. An operation that cannot be
 * served gets one error, and its later frames do nothing.
 */
final class Responder implements FrameHandler {
    /** A peer that lets this much pile up is ignoring the windows of the protocol. */
    private static final long MAX_REPLY_BYTES = 512 << 20;
    /** More than any memory has, and little enough that a frame's pieces end below the largest offset. */
    private static final long MAX_STRIDE = Long.MAX_VALUE / Frame.MAX_STAGED_BYTES;

    /** The origin words it anew, since it knows the owner's name. */
    static final Fault WITHDRAWN = new Fault(ErrorCode.NOT_FOUND, "that memory is not exposed");

    private final PeerRoute route;
    private final Routes routes;
    private final PeerStream stream;
    private final Outbox outbox;
    private final NicAtomics.Call nicCall = new NicAtomics.Call();
    private boolean refused;
    private long receipts;
    /** How much of a stalled accumulate frame has been applied. */
    private long applied;

    private byte @Nullable [] message;
    /** Why the message that is coming in is being dropped. */
    private @Nullable Fault messageFault;

    Responder(PeerRoute route, PeerStream stream) {
        this.route = route;
        this.routes = route.routes;
        this.stream = stream;
        this.outbox = stream.outbox;
    }

    /** Returns how many receipts it has sent. */
    long receipts() {
        return receipts;
    }

    @Override
    public boolean onWhole(Frame frame, MemorySegment buffer, long bodyAt) throws ProtocolException {
        if (outbox.buffered() > MAX_REPLY_BYTES) {
            throw new ProtocolException("more than " + MAX_REPLY_BYTES + " bytes of replies are unacknowledged");
        }
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            boolean served =
                    switch (frame.kind) {
                        case GET -> get(frame);
                        case ATOMIC -> atomic(frame, buffer.get(JAVA_LONG_UNALIGNED, bodyAt));
                        case ACCUMULATE -> accumulate(frame, buffer, bodyAt);
                        case PUT_STRIDED -> putStrided(frame, buffer, bodyAt);
                        default -> true;
                    };
            if (!served) {
                return false;
            }
        } catch (IllegalStateException | InternalError _) {
            Buffers.restoreInterrupt(interrupted);
            refuseClosed();
        } catch (OutOfMemoryError e) {
            refuse(routes.noMemory("serve an operation", frame.length, e));
        } catch (YonderException e) {
            // The frame needs a lock that a cut-off member holds, and would stall the stream.
            refuse(Fault.of(e));
        }
        endFrame(frame);
        return true;
    }

    private boolean putStrided(Frame frame, MemorySegment buffer, long bodyAt) throws ProtocolException {
        int bytes = frame.length - Long.BYTES;
        long length = bytes > 0 ? buffer.get(JAVA_LONG_UNALIGNED, bodyAt) : 0;
        if (length <= 0 || bytes % length != 0 || frame.c < 0 || frame.c > MAX_STRIDE) {
            throw new ProtocolException(bytes + " bytes in pieces of " + length + " with a stride of " + frame.c);
        }
        int count = (int) (bytes / length);
        MappedRegion region = find(frame, (count - 1) * frame.c + length, 1, true);
        if (region != null) {
            PieceCopies.copyStrided(
                    buffer, bodyAt + Long.BYTES, length, region.memory(), frame.b, frame.c, count, length);
        }
        return true;
    }

    private boolean get(Frame frame) {
        MappedRegion region = find(frame, frame.length, 1, false);
        if (region != null) {
            long head = Frame.head(FrameKind.DATA, false, frame.length);
            PinnableArena arena =
                    frame.length >= RemoteRegion.ZERO_COPY_BYTES ? routes.memory.arenas.find(region.memory()) : null;
            if (arena != null) {
                routes.memory.addReader(outbox);
                outbox.addInPlace(
                        head, stream.currentOperation(), frame.c, region.memory(), frame.b, frame.length, arena);
            } else {
                outbox.addCopy(head, stream.currentOperation(), frame.c, 0, region.memory(), frame.b, frame.length);
            }
        }
        return true;
    }

    private boolean atomic(Frame frame, long expected) throws ProtocolException {
        DataType type = frame.type();
        AtomicOp op = frame.atomicOp();
        if (!type.supports(op)) {
            throw new ProtocolException(type + " has no atomic " + op);
        }
        if (nicCall.isStarted()) {
            return answerFromAdapter();
        }
        MappedRegion region = find(frame, type.byteSize(), type.byteSize(), true);
        RegisteredBlock block = region == null ? null : routes.memory.registered.region(frame.a);
        if (block != null && block.takesNicAtomics()) {
            if (!NicAtomics.allows(op, type)) {
                throw new ProtocolException(op + " on " + type + " in a region of NIC atomics");
            }
            routes.nicAtomics.start(nicCall, block, op, frame.b, frame.c, expected);
            return answerFromAdapter();
        }
        if (region != null) {
            outbox.reserve(0);
            if (!region.isLockFree() && !routes.memory.locks.tryLock(region, frame.b)) {
                return false;
            }
            long old = region.isLockFree()
                    ? region.atomic(type, op, frame.b, frame.c, expected)
                    : region.atomicAndUnlock(type, op, frame.b, frame.c, expected);
            outbox.add(Frame.head(FrameKind.VALUE, false, 0), stream.currentOperation(), old, 0);
        }
        return true;
    }

    /** The frame comes again, on this link or the next, until the adapter is done with it. */
    private boolean answerFromAdapter() {
        if (!nicCall.takeOutcome()) {
            return false;
        }
        if (nicCall.fault != null) {
            refuse(nicCall.fault);
        } else {
            outbox.add(Frame.head(FrameKind.VALUE, false, 0), stream.currentOperation(), nicCall.old, 0);
        }
        return true;
    }

    private boolean accumulate(Frame frame, MemorySegment buffer, long bodyAt) throws ProtocolException {
        DataType type = frame.type();
        ReduceOp op = frame.reduceOp();
        if (!type.supports(op) || frame.length % type.byteSize() != 0) {
            throw new ProtocolException(op + " on " + frame.length + " bytes of " + type);
        }
        MappedRegion region = find(frame, frame.length, type.byteSize(), true);
        if (region != null && region.isLockFree()) {
            throw new ProtocolException("an accumulate on memory that has no locks");
        }
        boolean fetch = frame.c >= 0;
        while (region != null && applied < frame.length) {
            long offset = frame.b + applied;
            long count = StripeLocks.chunkLength(offset, frame.length - applied);
            long replyAt = fetch ? outbox.reserve(count) : 0;
            if (!routes.memory.locks.tryLock(region, offset)) {
                return false;
            }
            region.accumulateAndUnlock(
                    type, op, offset, count, buffer, bodyAt + applied, fetch ? outbox.buffer() : null, replyAt);
            if (fetch) {
                long head = Frame.head(FrameKind.DATA, false, count);
                outbox.commit(head, stream.currentOperation(), frame.c + applied, 0, count);
            }
            applied += count;
        }
        return true;
    }

    @Override
    public @Nullable MemorySegment destination(Frame frame) {
        if (frame.kind == FrameKind.MESSAGE) {
            return roomForMessage(frame);
        }
        MappedRegion region = find(frame, frame.length, 1, true);
        return region == null ? null : region.memory();
    }

    /** Returns null if the heap has no room, and the sender or the caller can be told. Any other message is tried again. */
    private @Nullable MemorySegment roomForMessage(Frame frame) {
        if (message == null && messageFault == null) {
            try {
                message = new byte[frame.length];
            } catch (OutOfMemoryError e) {
                if (!frame.last && frame.a != Ports.REPLY) {
                    throw e;
                }
                messageFault = routes.noMemory("take a message", frame.length, e);
            }
        }
        return message == null ? null : MemorySegment.ofArray(message);
    }

    /** Returns why the message was refused, or null. An answer that was dropped fails its call. */
    private @Nullable Fault deliver(Frame frame) {
        byte[] body = message;
        Fault fault = messageFault;
        message = null;
        messageFault = null;
        try {
            if (body != null) {
                // One that ends a refused operation follows nothing.
                return refused && frame.last ? null : route.deliver(frame.a, frame.b, body);
            }
        } catch (OutOfMemoryError e) {
            fault = routes.noMemory("take a message", frame.length, e);
        }
        Fault dropped = Objects.requireNonNull(fault);
        if (frame.a == Ports.REPLY) {
            routes.ports.endCall(frame.b, call -> call.fail(dropped));
        }
        return dropped;
    }

    @Override
    public void onStreamed(Frame frame, boolean intact) {
        if (frame.kind == FrameKind.MESSAGE) {
            Fault fault = deliver(frame);
            if (!frame.last) {
                // An unordered message, which belongs to no operation and may come in the middle of one.
                if (frame.c == 1) {
                    outbox.addBytes(FrameKind.RECEIPT, false, 0, 0, fault == null ? Ports.NO_BODY : fault.encode());
                    receipts++;
                }
                return;
            }
            if (fault != null) {
                refuse(fault);
            } else if (routes.ports.answersAtOnce(frame.a)) {
                stream.expectAnswer();
            }
        } else if (!intact) {
            refuseClosed();
        }
        endFrame(frame);
    }

    private void endFrame(Frame frame) {
        applied = 0;
        if (frame.last) {
            refused = false;
            stream.endOperation();
        }
    }

    /** Returns the frame's region if the access is allowed; otherwise refuses the operation. */
    private @Nullable MappedRegion find(Frame frame, long length, int alignment, boolean write) {
        MappedRegion region = refused || !route.entry.reaches(frame.a) ? null : routes.memory.find(frame.a);
        if (region == null) {
            if (!refused) {
                refuse(WITHDRAWN);
            }
        } else if (frame.b < 0 || frame.b > region.memory().byteSize() - length) {
            refuse(new Fault(
                    ErrorCode.OUT_OF_BOUNDS,
                    "%d bytes at offset %d exceed the %d bytes that %s exposes"
                            .formatted(length, frame.b, region.memory().byteSize(), routes.peers.ownName())));
        } else if ((frame.b & (alignment - 1)) != 0) {
            refuse(new Fault(ErrorCode.INVALID_ARGUMENT, "offset " + frame.b + " is not a multiple of " + alignment));
        } else if (write && region.memory().isReadOnly()) {
            refuse(new Fault(ErrorCode.INVALID_ARGUMENT, "the memory of " + routes.peers.ownName() + " is read-only"));
        }
        return refused ? null : region;
    }

    private void refuseClosed() {
        refuse(new Fault(ErrorCode.CLOSED, routes.peers.ownName() + " has closed the memory that it exposes"));
    }

    private void refuse(Fault fault) {
        if (!refused) {
            refused = true;
            long failed = fault.code() == ErrorCode.PEER_FAILED && fault.peer() >= 0
                    ? routes.peers.lastFailedAs(fault.peer()) + 1
                    : 0;
            outbox.addBytes(FrameKind.ERROR, false, stream.currentOperation(), failed, fault.encode());
        }
    }
}
