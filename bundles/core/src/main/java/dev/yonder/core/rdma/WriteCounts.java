package dev.yonder.core.rdma;

import dev.yonder.ErrorCode;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.ring.Operation;
import java.util.List;

/**
 * Keeps a put from being stored twice after its RDMA link has broken. Each end counts the writes that it has stored in the life of
 * the stream, and tells the other on the next link. The caller holds the progress lock.
 */
public final class WriteCounts {
    private static final long UNKNOWN = -1;

    private final PeerEntry peer;
    private long storedHere;

    /** The peer's count when the current or last link began. */
    private long storedThere;

    /** Those of the last link, oldest first, until the peer has told its count. */
    private List<Write> unconfirmed = List.of();

    /**
     * One RDMA write.
     *
     * @param number counts from 0 on its link
     * @param start how many of the put's bytes come before it
     */
    record Write(long number, Operation put, long start) {}

    public WriteCounts(PeerEntry peer) {
        this.peer = peer;
    }

    /** Returns the count for the peer, which is -1 if a link could not tell. */
    public long storedHere() {
        return storedHere;
    }

    void onLinkClosed(long stored, List<Write> inFlight) {
        storedHere = stored < 0 || storedHere == UNKNOWN ? UNKNOWN : storedHere + stored;
        unconfirmed = inFlight;
    }

    /** Called when an operation that was taken back has ended, since its fields then serve another. */
    @SuppressWarnings("ReferenceEquality")
    public void forget(Operation operation) {
        if (!unconfirmed.isEmpty()) {
            unconfirmed =
                    unconfirmed.stream().filter(write -> write.put != operation).toList();
        }
    }

    /** Moves each put that was taken back to the first of its writes that the peer has not stored. */
    public void onPeersCount(long count) {
        for (Write write : unconfirmed.reversed()) {
            if (count < 0) {
                write.put.fail(peer.fault(
                        ErrorCode.OUTCOME_UNKNOWN,
                        "the RDMA link to " + peer.name() + " broke under a put, and cannot tell what it stored"));
            } else if (write.number >= count - storedThere) {
                write.put.resumeAt(write.start);
            }
        }
        unconfirmed = List.of();
        storedThere = count;
    }
}
