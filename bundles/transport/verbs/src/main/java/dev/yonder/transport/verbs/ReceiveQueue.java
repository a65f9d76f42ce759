package dev.yonder.transport.verbs;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Keeps a queue pair's receives posted. They take no bytes, since each only tells of a write or brings credits. */
final class ReceiveQueue {
    /** Negative, unlike the ids of sends. */
    static final long ID = -1;

    private static final int BATCH = 32;

    private final QueuePair pair;
    private final Credits credits;
    private final int depth;

    /** One chain, which is posted again and again. */
    private final MemorySegment requests = Arena.ofAuto().allocate(BATCH * Abi.RECEIVE.bytes(), Long.BYTES);

    private final MemorySegment piece = Arena.ofAuto().allocate(Abi.SGE.bytes(), Long.BYTES);
    private int posted;
    private boolean flushing;

    /** Takes a registered word, since not every adapter accepts a receive with no buffer. */
    ReceiveQueue(QueuePair pair, Credits credits, int depth, ProtectionDomain.Memory memory, long wordAddress)
            throws IOException {
        this.pair = pair;
        this.credits = credits;
        this.depth = depth;
        Abi.SGE_ADDRESS.set(piece, 0, wordAddress);
        Abi.SGE_LENGTH.set(piece, 0, Long.BYTES);
        Abi.SGE_KEY.set(piece, 0, memory.localKey);
        for (int i = 0; i < BATCH; i++) {
            long at = i * Abi.RECEIVE.bytes();
            Abi.RECEIVE_ID.set(requests, at, ID);
            Abi.RECEIVE_NEXT.set(requests, at, i == BATCH - 1 ? 0 : requests.address() + at + Abi.RECEIVE.bytes());
            Abi.RECEIVE_PIECES.set(requests, at, piece.address());
            Abi.RECEIVE_PIECE_COUNT.set(requests, at, 1);
        }
        int _ = fill();
    }

    private int fill() throws IOException {
        int before = posted;
        for (; posted + BATCH <= depth; posted += BATCH) {
            pair.postReceives(requests.address());
        }
        return posted - before;
    }

    void repost() throws IOException {
        credits.onReposted(fill());
    }

    void onCompletion(boolean succeeded) {
        posted--;
        flushing |= !succeeded;
    }

    /** Of a queue pair that has failed: says whether every receive that succeeded has been seen. They complete in order. */
    boolean hasEnded() {
        return flushing || posted == 0;
    }
}
