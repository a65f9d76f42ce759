package dev.yonder.transport.verbs;

import dev.yonder.linux.SparseMemory;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.SocketTimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The messages and transfers of one queue pair. After a failure, only the bytes that had arrived can be read. */
final class ReliableConnection implements Link, TransferQueue {
    /** How long closing waits for the peer's adapter, which needs no CPU there and answers in microseconds if it can. */
    private static final long CLOSE_TIMEOUT_NS = 100_000_000;

    final QueuePair pair;
    private final ProtectionDomain.Memory memory;
    private final SendQueue sends;
    private final MessageStream messages;
    private final Consumer<ReliableConnection> onClose;
    private @Nullable String failure;
    private boolean timedOut;
    private boolean writeWasShort;
    private long reportedTransfers;

    ReliableConnection(ProtectionDomain domain, CompletionChannel channel, Consumer<ReliableConnection> onClose)
            throws IOException {
        this.onClose = onClose;
        MemorySegment buffers = SparseMemory.map(MessageStream.BUFFER_BYTES + Long.BYTES, Arena.ofAuto());
        memory = domain.register(buffers, RdmaDevice.Access.NONE);
        QueuePair made = null;
        try {
            made = new QueuePair(domain, channel, SendQueue.DEPTH, MessageStream.RECEIVES);
            sends = new SendQueue(
                    made, domain.port.maxMessageBytes, memory, buffers.address() + MessageStream.BUFFER_BYTES);
            messages = new MessageStream(made, sends, memory);
        } catch (IOException e) {
            if (made != null) {
                made.close();
            }
            memory.close();
            throw e;
        }
        pair = made;
    }

    /** Polls once more, and then marks the connection broken. An earlier failure keeps its reason. */
    void fail(String why) {
        poll();
        recordFailure(why);
    }

    private void recordFailure(@Nullable String why) {
        if (failure == null) {
            failure = String.valueOf(why);
        }
    }

    private void checkNotFailed() throws IOException {
        if (failure != null) {
            throw timedOut ? new SocketTimeoutException(failure) : new IOException(failure);
        }
    }

    private void poll() {
        try {
            if (failure == null) {
                pair.poll(this);
            }
        } catch (IOException e) {
            timedOut = e instanceof SocketTimeoutException;
            recordFailure(e.getMessage());
        }
    }

    void onCompletion(long id, int bytes, int immediate) throws IOException {
        if (id < 0) {
            messages.onReceive(id, bytes, immediate);
        } else {
            sends.onCompletion(id);
        }
    }

    @Override
    public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
        if (!messages.canWrite()) {
            poll();
        }
        checkNotFailed();
        try {
            long count = messages.write(source, offset, length);
            writeWasShort = count < length;
            return count;
        } catch (IOException e) {
            fail(String.valueOf(e.getMessage()));
            throw e;
        }
    }

    @Override
    public long read(MemorySegment destination, long offset, long length) throws IOException {
        poll();
        long count = messages.read(destination, offset, length);
        returnCredits();
        if (count == 0) {
            checkNotFailed();
        }
        return count;
    }

    private void returnCredits() {
        try {
            if (failure == null) {
                messages.returnCredits();
            }
        } catch (IOException e) {
            recordFailure(e.getMessage());
        }
    }

    /** Requests a signal for the next event, and returns false if one is pending already. */
    boolean arm() {
        try {
            checkNotFailed();
            pair.arm(sends.awaitsTransfers() || !sends.hasRoomForMessage());
        } catch (IOException e) {
            recordFailure(e.getMessage());
        }
        poll();
        return failure == null
                && !messages.hasUnread()
                && reportedTransfers == sends.completedTransfers()
                && !(writeWasShort && messages.canWrite())
                && !(messages.owesCredits() && sends.hasRoomForMessage());
    }

    @Override
    public TransferQueue openTransfers() throws IOException {
        checkNotFailed();
        pair.allowRemoteAccess();
        return this;
    }

    @Override
    public long room() {
        return failure == null ? sends.roomForTransfer() : 0;
    }

    @Override
    public void write(Registration local, long localAddress, long length, long key, long remoteAddress) {
        sends.write(checked(local, localAddress, length), localAddress, length, (int) key, remoteAddress);
    }

    @Override
    public void read(Registration local, long localAddress, long length, long key, long remoteAddress) {
        sends.read(checked(local, localAddress, length), localAddress, length, (int) key, remoteAddress);
    }

    @Override
    public void fetchAndAdd(Registration local, long localAddress, long key, long remoteAddress, long operand) {
        ProtectionDomain.Memory result = checked(local, localAddress, Long.BYTES);
        sends.atomic(Abi.IBV_WR_ATOMIC_FETCH_AND_ADD, result, localAddress, (int) key, remoteAddress, operand, 0);
    }

    @Override
    public void compareAndSwap(
            Registration local, long localAddress, long key, long remoteAddress, long expected, long value) {
        ProtectionDomain.Memory result = checked(local, localAddress, Long.BYTES);
        sends.atomic(Abi.IBV_WR_ATOMIC_CMP_AND_SWP, result, localAddress, (int) key, remoteAddress, expected, value);
    }

    /** The library copies an inline write with the CPU, unchecked, so the adapter's own check is not enough. */
    private ProtectionDomain.Memory checked(Registration local, long address, long length) {
        ProtectionDomain.Memory registered = (ProtectionDomain.Memory) local;
        long offset = address - registered.segment.address();
        if (length < 1
                || length > sends.roomForTransfer()
                || offset < 0
                || offset > registered.segment.byteSize() - length) {
            throw new IllegalArgumentException("a transfer of " + length + " bytes at offset " + offset + " of "
                    + registered.segment.byteSize() + " registered bytes, with room for " + sends.roomForTransfer());
        }
        return registered;
    }

    @Override
    public void advance() throws IOException {
        checkNotFailed();
        try {
            sends.post();
        } catch (IOException e) {
            fail(String.valueOf(e.getMessage()));
        }
        poll();
        checkNotFailed();
    }

    @Override
    public long completed() {
        reportedTransfers = sends.completedTransfers();
        return reportedTransfers;
    }

    @Override
    public void close() {
        close(() -> false);
    }

    /** Destroying a queue pair drops what it has not sent, so this first waits for that, unless the peer has gone. */
    void close(BooleanSupplier peerHasGone) {
        long startNs = System.nanoTime();
        boolean lastSent = false;
        try {
            for (poll(); failure == null && !sends.isDelivered(); poll()) {
                if (peerHasGone.getAsBoolean() || System.nanoTime() - startNs > CLOSE_TIMEOUT_NS) {
                    break;
                }
                lastSent = lastSent || messages.sendLast();
                Thread.yield();
            }
        } catch (IOException _) {
            // Nothing more can be sent.
        }
        recordFailure("the link has been closed");
        pair.close();
        memory.close();
        onClose.accept(this);
    }
}
