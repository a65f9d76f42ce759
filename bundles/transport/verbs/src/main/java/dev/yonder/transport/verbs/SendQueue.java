package dev.yonder.transport.verbs;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Builds a queue pair's send requests into chains, of which each is posted with one call, and asks for few completions.
 *
 * <p>A write's own completion says only that the peer's adapter has it. A later read or atomic makes that adapter finish its
 * writes to memory, so writes count as complete with the next of those, and a chain that ends in one gets a one-byte read.
 *
 * <p>Every write has immediate data. So it completes a receive at the peer as its last byte is stored, and the peer can tell
 * exactly which writes it has got when the link breaks.
 */
final class SendQueue {
    static final int DEPTH = 256;
    private static final int CHAIN = 64;
    private static final int SIGNAL_EVERY = 32;

    /** Transfers leave this many entries free, so that they never hold up the messages. */
    private static final int RESERVED_FOR_MESSAGES = 48;

    /** Some adapters keep the posted reads in a queue of their own, of this length, and do not say so. */
    private static final int MAX_FETCHES = 128;

    /** Written bytes after which a confirmation is due, so that a long chain frees its buffers as it goes. */
    private static final long CONFIRM_BYTES = 64 << 10;

    private final QueuePair pair;
    private final Credits credits;
    private final long maxMessageBytes;
    private final ProtectionDomain.Memory confirmMemory;
    private final long confirmAddress;
    private final MemorySegment requests = Arena.ofAuto().allocate(CHAIN * Abi.SEND.bytes(), Long.BYTES);
    private final MemorySegment pieces = Arena.ofAuto().allocate(CHAIN * Abi.SGE.bytes(), Long.BYTES);

    /** For each request, how many transfers are complete once it is. */
    private final long[] confirms = new long[DEPTH];

    /** For each request, how many reads and atomics had been added with it. */
    private final long[] fetchesWith = new long[DEPTH];

    // Requests: the id of each is how many had been added with it.
    private long added;
    private long signalled;
    private long reaped;
    private int chained;
    private long fetches;
    private long fetchesReaped;

    // Transfers.
    private long transfers;
    private long confirmable;
    private long completed;

    private boolean chainHasTransfer;
    private long unconfirmedBytes;
    private int lastWrittenKey;
    private long lastWrittenByte;

    /** Takes a registered byte that confirmations may overwrite. */
    SendQueue(
            QueuePair pair,
            Credits credits,
            long maxMessageBytes,
            ProtectionDomain.Memory confirmMemory,
            long confirmAddress) {
        this.pair = pair;
        this.credits = credits;
        this.maxMessageBytes = maxMessageBytes;
        this.confirmMemory = confirmMemory;
        this.confirmAddress = confirmAddress;
    }

    /** Each check leaves an entry free for a confirmation. */
    long roomForTransfer() {
        boolean hasRoom = chained + 2 <= CHAIN
                && added - reaped + 2 <= DEPTH - RESERVED_FOR_MESSAGES
                && fetches - fetchesReaped < MAX_FETCHES
                && credits.allowsPut();
        return hasRoom ? maxMessageBytes : 0;
    }

    boolean hasRoomForMessage() {
        return chained + 2 <= CHAIN && added - reaped + 2 <= DEPTH;
    }

    void write(ProtectionDomain.Memory local, long address, long length, int key, long remoteAddress) {
        setRemote(
                addWithImmediate(Abi.IBV_WR_RDMA_WRITE_WITH_IMM, local, address, length, Credits.PUT),
                key,
                remoteAddress);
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
        setRemote(addFetch(Abi.IBV_WR_RDMA_READ, confirmMemory, confirmAddress, 1, 0), lastWrittenKey, lastWrittenByte);
    }

    void read(ProtectionDomain.Memory local, long address, long length, int key, long remoteAddress) {
        transfers++;
        setRemote(addFetch(Abi.IBV_WR_RDMA_READ, local, address, length, 0), key, remoteAddress);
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
        // An adapter keeps an atomic behind earlier writes, but behind reads and atomics only with a fence.
        long at = addFetch(opcode, local, address, Long.BYTES, fetches > fetchesReaped ? Abi.IBV_SEND_FENCE : 0);
        Abi.SEND_ATOMIC_ADDRESS.set(requests, at, remoteAddress);
        Abi.SEND_ATOMIC_COMPARE_OR_ADD.set(requests, at, first);
        Abi.SEND_ATOMIC_SWAP.set(requests, at, swap);
        Abi.SEND_ATOMIC_KEY.set(requests, at, key);
    }

    void message(ProtectionDomain.Memory local, long address, int length, int key, long remoteAddress) {
        setRemote(addWithImmediate(Abi.IBV_WR_RDMA_WRITE_WITH_IMM, local, address, length, length), key, remoteAddress);
    }

    /** Adds a message that brings only credits. */
    void emptyMessage() {
        long _ = addWithImmediate(Abi.IBV_WR_SEND_WITH_IMM, confirmMemory, 0, 0, 0);
    }

    private long addWithImmediate(int opcode, ProtectionDomain.Memory local, long address, long length, int kind) {
        int flags = (length > 0 && length <= pair.inlineBytes ? Abi.IBV_SEND_INLINE : 0)
                | (credits.takeWake(kind) ? Abi.IBV_SEND_SOLICITED : 0);
        long at = add(opcode, local, address, length, flags);
        Abi.SEND_IMMEDIATE.set(requests, at, credits.spend(kind));
        return at;
    }

    private long addFetch(int opcode, ProtectionDomain.Memory local, long address, long length, int flags) {
        fetches++;
        confirmable = transfers;
        unconfirmedBytes = 0;
        chainHasTransfer = true;
        return add(opcode, local, address, length, flags);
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
        fetchesWith[(int) (added % DEPTH)] = fetches;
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
        fetchesReaped = fetchesWith[(int) (id % DEPTH)];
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
