package dev.yonder.transport.verbs;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Builds a queue pair's send requests into chains, of which each is posted with one call, and asks for few completions.
 *
 * <p>A write's own completion says only that the peer's adapter has it. A later read or atomic makes that adapter finish its
 * writes to memory, so writes count as complete with the next of those, and a chain that ends in one gets a one-byte read.
 */
final class SendQueue {
    static final int DEPTH = 256;
    private static final int CHAIN = 64;
    private static final int SIGNAL_EVERY = 32;

    /** Transfers leave this many entries free, so that they never hold up the messages. */
    private static final int RESERVED_FOR_MESSAGES = 48;

    /** Written bytes after which a confirmation is due, so that a long chain frees its buffers as it goes. */
    private static final long CONFIRM_BYTES = 64 << 10;

    private final QueuePair pair;
    private final long maxMessageBytes;
    private final ProtectionDomain.Memory confirmMemory;
    private final long confirmAddress;
    private final MemorySegment requests = Arena.ofAuto().allocate(CHAIN * Abi.SEND.bytes(), Long.BYTES);
    private final MemorySegment pieces = Arena.ofAuto().allocate(CHAIN * Abi.SGE.bytes(), Long.BYTES);

    /** For each request, how many transfers are complete once it is. */
    private final long[] confirms = new long[DEPTH];

    // Requests: the id of each is how many had been added with it.
    private long added;
    private long signalled;
    private long reaped;
    private int chained;

    // Transfers.
    private long transfers;
    private long confirmable;
    private long completed;

    private boolean chainHasTransfer;
    private long unconfirmedBytes;
    private int lastWrittenKey;
    private long lastWrittenByte;

    /** Takes a registered byte that confirmations may overwrite. */
    SendQueue(QueuePair pair, long maxMessageBytes, ProtectionDomain.Memory confirmMemory, long confirmAddress) {
        this.pair = pair;
        this.maxMessageBytes = maxMessageBytes;
        this.confirmMemory = confirmMemory;
        this.confirmAddress = confirmAddress;
    }

    /** Each check leaves an entry free for a confirmation. */
    long roomForTransfer() {
        return chained + 2 <= CHAIN && added - reaped + 2 <= DEPTH - RESERVED_FOR_MESSAGES ? maxMessageBytes : 0;
    }

    boolean hasRoomForMessage() {
        return chained + 2 <= CHAIN && added - reaped + 2 <= DEPTH;
    }

    void write(ProtectionDomain.Memory local, long address, long length, int key, long remoteAddress) {
        setRemote(add(Abi.IBV_WR_RDMA_WRITE, local, address, length, inlineIfShort(length)), key, remoteAddress);
        transfers++;
        chainHasTransfer = true;
        unconfirmedBytes += length;
        lastWrittenKey = key;
        lastWrittenByte = remoteAddress + length - 1;
        if (unconfirmedBytes >= CONFIRM_BYTES) {
            confirmWrites();
            signalLast();
        }
    }

    private void confirmWrites() {
        setRemote(addFetch(Abi.IBV_WR_RDMA_READ, confirmMemory, confirmAddress, 1), lastWrittenKey, lastWrittenByte);
    }

    void read(ProtectionDomain.Memory local, long address, long length, int key, long remoteAddress) {
        transfers++;
        setRemote(addFetch(Abi.IBV_WR_RDMA_READ, local, address, length), key, remoteAddress);
        if (length >= CONFIRM_BYTES) {
            signalLast();
        }
    }

    void atomic(
            int opcode,
            ProtectionDomain.Memory local,
            long address,
            int key,
            long remoteAddress,
            long first,
            long swap) {
        transfers++;
        long at = addFetch(opcode, local, address, Long.BYTES);
        Abi.SEND_ATOMIC_ADDRESS.set(requests, at, remoteAddress);
        Abi.SEND_ATOMIC_COMPARE_OR_ADD.set(requests, at, first);
        Abi.SEND_ATOMIC_SWAP.set(requests, at, swap);
        Abi.SEND_ATOMIC_KEY.set(requests, at, key);
    }

    /** Adds a message, which may be empty. It wakes a peer that sleeps. */
    void message(ProtectionDomain.Memory local, long address, long length, int immediate) {
        long at = add(Abi.IBV_WR_SEND_WITH_IMM, local, address, length, Abi.IBV_SEND_SOLICITED | inlineIfShort(length));
        Abi.SEND_IMMEDIATE.set(requests, at, immediate);
    }

    private int inlineIfShort(long length) {
        return length > 0 && length <= pair.inlineBytes ? Abi.IBV_SEND_INLINE : 0;
    }

    private long addFetch(int opcode, ProtectionDomain.Memory local, long address, long length) {
        confirmable = transfers;
        unconfirmedBytes = 0;
        chainHasTransfer = true;
        return add(opcode, local, address, length, 0);
    }

    private long add(int opcode, ProtectionDomain.Memory local, long address, long length, int flags) {
        long at = chained * Abi.SEND.bytes();
        long pieceAt = chained * Abi.SGE.bytes();
        Abi.SGE_ADDRESS.set(pieces, pieceAt, address);
        Abi.SGE_LENGTH.set(pieces, pieceAt, (int) length);
        Abi.SGE_KEY.set(pieces, pieceAt, local.localKey);
        Abi.SEND_ID.set(requests, at, ++added);
        Abi.SEND_NEXT.set(requests, at, requests.address() + at + Abi.SEND.bytes());
        Abi.SEND_PIECES.set(requests, at, pieces.address() + pieceAt);
        Abi.SEND_PIECE_COUNT.set(requests, at, length == 0 ? 0 : 1);
        Abi.SEND_OPCODE.set(requests, at, opcode);
        Abi.SEND_FLAGS.set(requests, at, flags);
        confirms[(int) (added % DEPTH)] = confirmable;
        chained++;
        if (added - signalled >= SIGNAL_EVERY) {
            signalLast();
        }
        return at;
    }

    private void setRemote(long at, int key, long remoteAddress) {
        Abi.SEND_RDMA_ADDRESS.set(requests, at, remoteAddress);
        Abi.SEND_RDMA_KEY.set(requests, at, key);
    }

    /** Requests a completion for the last request, which must be unposted. It covers all earlier requests. */
    void signalLast() {
        long at = (chained - 1) * Abi.SEND.bytes();
        Abi.SEND_FLAGS.set(requests, at, Abi.SEND_FLAGS.get(requests, at) | Abi.IBV_SEND_SIGNALED);
        signalled = added;
    }

    void post() throws IOException {
        if (chained == 0) {
            return;
        }
        if (unconfirmedBytes > 0) {
            confirmWrites();
        }
        if (chainHasTransfer) {
            signalLast();
        }
        Abi.SEND_NEXT.set(requests, (chained - 1) * Abi.SEND.bytes(), 0);
        chained = 0;
        chainHasTransfer = false;
        pair.postSends(requests.address());
    }

    void onCompletion(long id) {
        reaped = id;
        completed = confirms[(int) (id % DEPTH)];
    }

    long completedTransfers() {
        return completed;
    }

    boolean awaitsTransfers() {
        return completed < transfers;
    }

    /** Says whether the peer's adapter is known to have everything. */
    boolean isDelivered() {
        return reaped == added;
    }
}
