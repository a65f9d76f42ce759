package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_WC_STATUS_STR;

import dev.yonder.linux.SparseMemory;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.SocketTimeoutException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The messages and transfers of one queue pair. After a failure, only the bytes that had arrived can be read. It is made and
 * connected on a thread that may block, and then belongs to the holder of the progress lock.
 */
final class ReliableConnection implements Link, TransferQueue {
    /** How long closing waits for the peer's adapter, which needs no CPU there and answers in microseconds if it can. */
    private static final long CLOSE_TIMEOUT_NS = 100_000_000;

    /** The wait for the last completions on an adapter that has let the whole timeout pass, so that many links close in time. */
    private static final long BRIEF_FLUSH_NS = 1_000_000;

    private static final int MAX_READS = 16;

    final Hello hello;
    private final QueuePair pair;
    private final ProtectionDomain.Memory memory;
    private final Credits credits = new Credits();
    private final SendQueue sends;
    private final ReceiveQueue receives;
    private final MessageStream messages;
    private Consumer<ReliableConnection> onClose = _ -> {};
    private @Nullable String failure;
    private boolean timedOut;
    private boolean hasHeardPeer;
    private boolean hasTransfers;
    private boolean writeWasShort;
    private boolean roomWasWanted;
    private long reportedTransfers;
    private long writesStored;

    ReliableConnection(ProtectionDomain domain, CompletionChannel channel) throws IOException {
        int depth = Math.min(Integer.highestOneBit(domain.device.maxRequests), Credits.MAX_RECEIVES);
        MemorySegment buffers = SparseMemory.map(MessageStream.BUFFER_BYTES + Long.BYTES, Arena.ofAuto());
        long spareWord = buffers.address() + MessageStream.BUFFER_BYTES;
        memory = domain.register(buffers, RdmaDevice.Access.READ_WRITE);
        QueuePair made = null;
        try {
            made = new QueuePair(domain, channel, SendQueue.DEPTH, depth);
            receives = new ReceiveQueue(made, credits, depth, memory, spareWord);
        } catch (IOException e) {
            if (made != null) {
                made.close();
            }
            memory.close();
            throw e;
        }
        pair = made;
        Port port = pair.port;
        sends = new SendQueue(pair, credits, port.maxMessageBytes, memory, spareWord);
        messages = new MessageStream(sends, credits, memory);
        hello = new Hello(
                pair.number(),
                ThreadLocalRandom.current().nextInt(1 << 24),
                port.ethernet,
                port.lid,
                port.partition.key(),
                port.gid,
                port.mtu,
                Math.min(domain.device.maxReads, MAX_READS),
                depth,
                buffers.address(),
                (int) memory.key());
    }

    void connect(Hello peer) throws IOException {
        hello.requirePathTo(peer);
        pair.connect(hello, peer);
        credits.open(Math.min(hello.receives(), peer.receives()));
        messages.open(peer);
    }

    void onClose(Consumer<ReliableConnection> action) {
        onClose = action;
    }

    /** Returns the longest put or message that is copied into its request. */
    int inlineBytes() {
        return pair.inlineBytes;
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
            pair.poll(this);
        } catch (IOException e) {
            recordFailure(e.getMessage());
        }
    }

    /** Completions after a failure count too, since each tells of a write that has been stored. */
    void onCompletion(long id, int status, int immediate) {
        boolean succeeded = status == Abi.IBV_WC_SUCCESS;
        if (id == ReceiveQueue.ID) {
            receives.onCompletion(succeeded);
        }
        if (!succeeded) {
            onError(status);
        } else if (id == ReceiveQueue.ID) {
            onReceive(immediate);
        } else {
            sends.onCompletion(id);
        }
    }

    private void onError(int status) {
        if (failure == null) {
            timedOut = status == Abi.IBV_WC_RETRY_EXC_ERR;
            failure = "the queue pair on " + pair.port + " failed: "
                    + pair.port.device.library.text(IBV_WC_STATUS_STR, status);
        }
    }

    private void onReceive(int immediate) {
        hasHeardPeer = true;
        try {
            int length = credits.take(immediate);
            if (length == Credits.PUT) {
                writesStored++;
            } else if (length > 0) {
                messages.onMessage(length);
            }
        } catch (IOException e) {
            recordFailure(e.getMessage());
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
                receives.repost();
                if (credits.areDue() && sends.hasRoomForMessage()) {
                    sends.emptyMessage();
                    sends.post();
                }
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
        returnCredits();
        boolean hasNewRoom = roomWasWanted && sends.roomForTransfer() > 0;
        roomWasWanted &= !hasNewRoom;
        return failure == null
                && !hasNewRoom
                && !messages.hasUnread()
                && reportedTransfers == sends.completedTransfers()
                && !(writeWasShort && messages.canWrite());
    }

    @Override
    public TransferQueue openTransfers() throws IOException {
        checkNotFailed();
        hasTransfers = true;
        return this;
    }

    @Override
    public long room() {
        long room = failure == null ? sends.roomForTransfer() : 0;
        roomWasWanted = room == 0;
        return room;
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
    public long writesStored() {
        return writesStored;
    }

    @Override
    public void close() {
        close(() -> false);
    }

    /** Stopping a queue pair drops what it has not sent, so this first waits for that, unless the peer has gone or has never answered. */
    void close(BooleanSupplier peerHasGone) {
        long startNs = System.nanoTime();
        boolean lastSent = false;
        try {
            for (poll(); failure == null && !sends.isDelivered() && (hasHeardPeer || hasTransfers); poll()) {
                if (peerHasGone.getAsBoolean() || System.nanoTime() - startNs > CLOSE_TIMEOUT_NS) {
                    break;
                }
                lastSent = lastSent || sendLast();
                Thread.yield();
            }
        } catch (IOException _) {
            // Nothing more can be sent.
        }
        recordFailure("the link has been closed");
        if (hasTransfers) {
            countLastWrites();
        }
        destroy();
        onClose.accept(this);
    }

    /** Sends an empty message whose completion shows that everything has arrived; false if there is no room yet. */
    private boolean sendLast() throws IOException {
        if (!sends.hasRoomForMessage() || !credits.allowsLast()) {
            return false;
        }
        sends.emptyMessage();
        sends.signalLast();
        sends.post();
        return true;
    }

    /** Destroying a queue pair discards its completions, so it is stopped first, and they are taken. */
    private void countLastWrites() {
        Device device = pair.port.device;
        long limitNs = device.mayNotFlush ? BRIEF_FLUSH_NS : CLOSE_TIMEOUT_NS;
        boolean stopped = pair.stop();
        long startNs = System.nanoTime();
        boolean overdue = false;
        for (poll(); stopped && !receives.hasEnded() && !overdue; poll()) {
            Thread.yield();
            overdue = System.nanoTime() - startNs > limitNs;
        }
        device.mayNotFlush = !receives.hasEnded();
    }

    /** Frees it at once. Any thread, for one that no link has used. */
    void destroy() {
        pair.close();
        memory.close();
    }
}
