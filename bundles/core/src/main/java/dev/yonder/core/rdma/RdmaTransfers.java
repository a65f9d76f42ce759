package dev.yonder.core.rdma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.AtomicOp;
import dev.yonder.ErrorCode;
import dev.yonder.core.Buffers;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.wire.Outbox;
import dev.yonder.linux.SparseMemory;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns one peer's puts, gets and NIC atomics into RDMA transfers, for the life of one link. A registered buffer is used in
 * place, and any other passes through a staging ring. The caller holds the progress lock.
 */
public final class RdmaTransfers {
    private static final int TRANSFERS = 256;
    private static final long STAGING_BYTES = 256 << 10;
    private static final long STAGED_STEP = 64 << 10;
    private static final long IN_PLACE = -1;

    /** Heartbeats queue behind transfers, so these must not take long. */
    private static final long MAX_BYTES_IN_FLIGHT = 16 << 20;

    public final RemoteKeys keys;
    private final Adapter adapter;
    private final TransferQueue queue;
    private final RegisteredMemory memory;
    private final Transfer[] transfers = new Transfer[TRANSFERS];
    private final PieceOverlap overlap = new PieceOverlap();
    private long added;
    private long writes;
    private long retired;
    private long bytesInFlight;
    private boolean stalled;

    private MemorySegment staging = MemorySegment.NULL;
    private @Nullable Registration stagingRegistration;

    /** Staging bytes that have been taken and freed, counted from the start. */
    private long taken;

    private long freed;

    private static final class Transfer {
        @Nullable
        Operation operation;

        long stagedAt;
        long localAt;
        long length;
        long takenAfter;

        // How many of the operation's bytes, and of the link's writes, come before it.
        long doneBefore;
        long writesBefore;
    }

    public RdmaTransfers(
            Adapter adapter, TransferQueue queue, RegisteredMemory memory, Outbox outbox, long epoch, PeerEntry peer) {
        this.adapter = adapter;
        this.queue = queue;
        this.memory = memory;
        keys = new RemoteKeys(outbox, memory, adapter, epoch, peer);
        Arrays.setAll(transfers, _ -> new Transfer());
    }

    /**
     * Returns how an unstarted operation must go: {@code RDMA}, {@code WIRE}, or {@code UNSTARTED} while it has to wait.
     * The two paths are never in flight together, which is what orders them and lets either be resumed alone.
     */
    public Operation.Path choose(Operation operation, boolean streamInFlight) {
        // Behind the stream, a short one loses less by following it than by waiting for it.
        if (!suits(operation)
                || (streamInFlight && !operation.onNic && operation.length < RemoteRegion.ZERO_COPY_BYTES)) {
            return Operation.Path.WIRE;
        }
        RemoteKeys.Key key = keys.find(operation.id);
        if (key != null && !key.allows(operation)) {
            return Operation.Path.WIRE;
        }
        if (key == null || streamInFlight) {
            return Operation.Path.UNSTARTED;
        }
        MemorySegment buffer = operation.source != null ? operation.source : operation.destination;
        RegisteredBlock block = buffer != null && buffer.isNative() ? memory.holding(buffer) : null;
        if (block != null && block.on(adapter) != null) {
            block.hold();
            operation.buffer = block;
        } else if (!hasStaging()) {
            return Operation.Path.WIRE;
        }
        keys.use(key);
        operation.key = key;
        operation.lastTransfer = added;
        return Operation.Path.RDMA;
    }

    private boolean suits(Operation operation) {
        return switch (operation.kind) {
            // A confined source is gone when its call returns, so only the stream's copy could be sent again.
            case PUT -> operation.owner == null && suitsTransfer(operation, true);
            case GET -> suitsTransfer(operation, false);
            case ATOMIC -> operation.onNic && adapter.atomicsDomain().isPresent();
            case ACCUMULATE, MESSAGE, JOB -> false;
        };
    }

    /** With relaxed ordering an adapter stores in any order, so pieces that overwrite each other need the stream. */
    private boolean suitsTransfer(Operation operation, boolean toRemote) {
        return operation.length > 0
                && !operation.resumed
                && (operation.pieces == null || !overlap.overlaps(operation.pieces, toRemote));
    }

    private boolean hasStaging() {
        if (staging.byteSize() == 0) {
            try {
                staging = SparseMemory.map(STAGING_BYTES, Arena.ofAuto());
            } catch (IOException _) {
                // The stream carries the operation instead.
                return false;
            }
            stagingRegistration = adapter.register(staging, RdmaDevice.Access.NONE);
        }
        return stagingRegistration != null;
    }

    /** Adds the transfers that fit, and returns true once the operation has no more. */
    public boolean start(Operation operation) {
        while (operation.fault == null && operation.done < operation.length) {
            long room = added - retired == TRANSFERS ? 0 : Math.min(queue.room(), MAX_BYTES_IN_FLIGHT - bytesInFlight);
            if (room < Long.BYTES || !addTransfer(operation, Math.min(room, operation.pieceLeft()))) {
                return operation.fault != null;
            }
        }
        return true;
    }

    private boolean addTransfer(Operation operation, long most) {
        RegisteredBlock block = operation.buffer;
        long stagedAt = block == null ? taken % STAGING_BYTES : IN_PLACE;
        long length = block == null ? Math.min(most, Math.min(STAGED_STEP, STAGING_BYTES - stagedAt)) : most;
        if (block != null) {
            MemorySegment buffer =
                    Objects.requireNonNull(operation.source != null ? operation.source : operation.destination);
            post(operation, Objects.requireNonNull(block.on(adapter)), buffer.address() + operation.localAt(), length);
        } else {
            long padded = Math.ceilDiv(length, Long.BYTES) * Long.BYTES;
            if (taken + padded - freed > STAGING_BYTES
                    || (operation.source != null
                            && !copy(operation, operation.source, operation.localAt(), staging, stagedAt, length))) {
                return false;
            }
            taken += padded;
            post(operation, Objects.requireNonNull(stagingRegistration), staging.address() + stagedAt, length);
        }
        Transfer transfer = transferAt(added++);
        transfer.operation = operation;
        transfer.stagedAt = stagedAt;
        transfer.localAt = operation.localAt();
        transfer.length = length;
        transfer.takenAfter = taken;
        transfer.doneBefore = operation.done;
        transfer.writesBefore = writes;
        writes += operation.kind == Operation.Kind.PUT ? 1 : 0;
        bytesInFlight += length;
        operation.lastTransfer = added;
        operation.advance(length);
        return true;
    }

    private void post(Operation operation, Registration local, long localAddress, long length) {
        RemoteKeys.Key key = (RemoteKeys.Key) Objects.requireNonNull(operation.key);
        long remote = key.address + operation.remoteAt();
        if (operation.kind == Operation.Kind.PUT) {
            queue.write(local, localAddress, length, key.value, remote);
        } else if (operation.kind == Operation.Kind.GET) {
            queue.read(local, localAddress, length, key.value, remote);
        } else if (operation.atomicOp == AtomicOp.ADD) {
            queue.fetchAndAdd(local, localAddress, key.value, remote, operation.operand);
        } else {
            queue.compareAndSwap(local, localAddress, key.value, remote, operation.expected, operation.operand);
        }
    }

    private Transfer transferAt(long number) {
        return transfers[(int) (number % TRANSFERS)];
    }

    private static boolean copy(
            Operation operation, MemorySegment from, long fromAt, MemorySegment to, long toAt, long length) {
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            MemorySegment.copy(from, fromAt, to, toAt, length);
            return true;
        } catch (IllegalStateException | InternalError _) {
            Buffers.restoreInterrupt(interrupted);
            operation.failOnClosedMemory();
            return false;
        }
    }

    /** Sends what has been added, takes in what is complete, and returns how many transfers that was. */
    public int advance() throws IOException {
        queue.advance();
        return retire();
    }

    /** Delivers the results of complete transfers, and returns how many. */
    public int retire() {
        long before = retired;
        stalled = false;
        for (long completed = queue.completed(); retired < completed; retired++) {
            Transfer transfer = transferAt(retired);
            Operation operation = Objects.requireNonNull(transfer.operation);
            if (operation.onNic) {
                operation.result = staging.get(JAVA_LONG, transfer.stagedAt);
            } else if (operation.destination != null && transfer.stagedAt != IN_PLACE) {
                if (!operation.isThisThreads()) {
                    stalled = true;
                    break;
                }
                copy(operation, staging, transfer.stagedAt, operation.destination, transfer.localAt, transfer.length);
            }
            freed = transfer.takenAfter;
            bytesInFlight -= transfer.length;
            transfer.operation = null;
        }
        return (int) (retired - before);
    }

    /** Says whether a result waits for its buffer's thread. */
    public boolean isStalled() {
        return stalled;
    }

    /** Says whether every transfer that has been added for the operation is complete. */
    public boolean hasRetired(Operation operation) {
        return operation.lastTransfer <= retired;
    }

    /** Releases what an operation held for its transfers. */
    public void release(Operation operation) {
        keys.finishWith((RemoteKeys.Key) Objects.requireNonNull(operation.key));
        operation.key = null;
        if (operation.buffer != null) {
            operation.buffer.release();
            operation.buffer = null;
        }
    }

    /**
     * Takes back an operation that the closed link left unconfirmed. A get goes again, and a put goes on where the {@link
     * WriteCounts} say. An atomic can do neither.
     */
    public void takeBack(Operation operation, PeerEntry peer) {
        release(operation);
        if (operation.onNic && operation.done > 0) {
            operation.fail(peer.fault(
                    ErrorCode.OUTCOME_UNKNOWN, "the RDMA link to " + peer.name() + " broke under a NIC atomic"));
        }
        operation.takeBack();
    }

    /** After the link has closed. */
    public void close(WriteCounts counts) {
        List<WriteCounts.Write> inFlight = new ArrayList<>();
        for (long number = retired; number < added; number++) {
            Transfer transfer = transferAt(number);
            Operation operation = Objects.requireNonNull(transfer.operation);
            if (operation.kind == Operation.Kind.PUT) {
                inFlight.add(new WriteCounts.Write(transfer.writesBefore, operation, transfer.doneBefore));
            }
        }
        counts.onLinkClosed(queue.writesStored(), inFlight);
        keys.close();
        if (stagingRegistration != null) {
            Adapter.release(stagingRegistration);
        }
    }
}
