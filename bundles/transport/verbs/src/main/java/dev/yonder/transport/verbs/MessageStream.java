package dev.yonder.transport.verbs;

import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** A stream of bytes. Each message is an RDMA write into the next slot of the peer's ring, as far as the {@link Credits} allow. */
final class MessageStream {
    static final long RING_BYTES = (long) Credits.SLOTS * Credits.SLOT_BYTES;

    /** The ring, and then as many slots to send from. */
    static final long BUFFER_BYTES = 2 * RING_BYTES;

    private final SendQueue sends;
    private final Credits credits;
    private final ProtectionDomain.Memory memory;
    private final MemorySegment slots;
    private long peersRing;
    private int peersKey;

    private final int[] lengthOf = new int[Credits.SLOTS];
    private long arrived;
    private long consumed;
    private int readOfOldest;

    MessageStream(SendQueue sends, Credits credits, ProtectionDomain.Memory memory) {
        this.sends = sends;
        this.credits = credits;
        this.memory = memory;
        slots = memory.segment;
    }

    void open(Hello peer) {
        peersRing = peer.ringAddress();
        peersKey = peer.ringKey();
    }

    boolean canWrite() {
        return credits.allowsMessage() && sends.hasRoomForMessage();
    }

    /** A slot's credit comes back only after the peer has read it, so the slot that it was sent from is then free too. */
    long write(MemorySegment source, long offset, long length) throws IOException {
        long done = 0;
        while (done < length && canWrite()) {
            int count = (int) Math.min(length - done, Credits.SLOT_BYTES);
            long at = (long) credits.nextSlot() * Credits.SLOT_BYTES;
            MemorySegment.copy(source, offset + done, slots, RING_BYTES + at, count);
            sends.message(memory, slots.address() + RING_BYTES + at, count, peersKey, peersRing + at);
            done += count;
        }
        sends.post();
        return done;
    }

    void onMessage(int length) throws IOException {
        if (arrived - consumed == Credits.SLOTS) {
            throw new IOException("the peer has written past the end of its ring");
        }
        lengthOf[(int) (arrived++ % Credits.SLOTS)] = length;
    }

    boolean hasUnread() {
        return consumed < arrived;
    }

    long read(MemorySegment destination, long offset, long length) {
        long done = 0;
        while (done < length && hasUnread()) {
            int slot = (int) (consumed % Credits.SLOTS);
            int count = (int) Math.min(length - done, lengthOf[slot] - readOfOldest);
            MemorySegment.copy(
                    slots, (long) slot * Credits.SLOT_BYTES + readOfOldest, destination, offset + done, count);
            done += count;
            readOfOldest += count;
            if (readOfOldest == lengthOf[slot]) {
                readOfOldest = 0;
                consumed++;
                credits.onSlotFreed();
            }
        }
        return done;
    }
}
