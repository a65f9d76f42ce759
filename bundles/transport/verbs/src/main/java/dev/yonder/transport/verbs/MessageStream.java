package dev.yonder.transport.verbs;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A stream of bytes over sends and receives. A side may have {@value #CREDITS} messages that its peer has not read, so
 * a receive is always posted. Every message's immediate data counts the peer's messages whose buffers are free again;
 * when half the credits are owed and there is no data to send, an empty message returns them.
 */
final class MessageStream {
    private static final int CREDITS = 32;

    /** The rest are for empty messages: at most two with credits, and a last one. */
    static final int RECEIVES = CREDITS + 4;

    private static final long SLOT_BYTES = 8 << 10;
    static final long BUFFER_BYTES = (CREDITS + RECEIVES) * SLOT_BYTES;
    private static final int REPOST_BATCH = 8;

    private final QueuePair pair;
    private final SendQueue sends;
    private final ProtectionDomain.Memory memory;

    /** The slots for sending, and then those for receiving. */
    private final MemorySegment slots;

    private final MemorySegment requests = Arena.ofAuto().allocate(RECEIVES * Abi.RECEIVE.bytes(), Long.BYTES);
    private final MemorySegment pieces = Arena.ofAuto().allocate(RECEIVES * Abi.SGE.bytes(), Long.BYTES);

    // The messages that have come, in a ring by their number.
    private final int[] slotOf = new int[CREDITS];
    private final int[] lengthOf = new int[CREDITS];
    private long arrived;
    private long consumed;
    private long reposted;
    private long reported;
    private int readOfOldest;

    private long sent;
    private long credited;

    MessageStream(QueuePair pair, SendQueue sends, ProtectionDomain.Memory memory) throws IOException {
        this.pair = pair;
        this.sends = sends;
        this.memory = memory;
        slots = memory.segment;
        long chain = 0;
        for (int slot = RECEIVES - 1; slot >= 0; slot--) {
            long pieceAt = slot * Abi.SGE.bytes();
            long at = slot * Abi.RECEIVE.bytes();
            Abi.SGE_ADDRESS.set(pieces, pieceAt, slots.address() + receiveOffset(slot));
            Abi.SGE_LENGTH.set(pieces, pieceAt, (int) SLOT_BYTES);
            Abi.SGE_KEY.set(pieces, pieceAt, memory.localKey);
            // Negative, unlike the ids of sends.
            Abi.RECEIVE_ID.set(requests, at, ~slot);
            Abi.RECEIVE_PIECES.set(requests, at, pieces.address() + pieceAt);
            Abi.RECEIVE_PIECE_COUNT.set(requests, at, 1);
            chain = prepend(slot, chain);
        }
        pair.postReceives(chain);
    }

    private static long receiveOffset(int slot) {
        return (CREDITS + slot) * SLOT_BYTES;
    }

    private long prepend(int slot, long chain) {
        long at = slot * Abi.RECEIVE.bytes();
        Abi.RECEIVE_NEXT.set(requests, at, chain);
        return requests.address() + at;
    }

    boolean canWrite() {
        return sent - credited < CREDITS && sends.hasRoomForMessage();
    }

    /** A slot's credit comes back only after the peer has read it, so the slot is then free too. */
    long write(MemorySegment source, long offset, long length) throws IOException {
        long done = 0;
        while (done < length && canWrite()) {
            long count = Math.min(length - done, SLOT_BYTES);
            long at = sent % CREDITS * SLOT_BYTES;
            MemorySegment.copy(source, offset + done, slots, at, count);
            send(at, count);
            sent++;
            done += count;
        }
        sends.post();
        return done;
    }

    private void send(long at, long length) {
        reported = reposted;
        sends.message(memory, slots.address() + at, length, (int) reported);
    }

    void onReceive(long id, int length, int immediate) throws IOException {
        int returned = immediate - (int) credited;
        if (returned < 0 || returned > sent - credited || (length > 0 && arrived - reposted == CREDITS)) {
            throw new IOException("the peer does not keep to its credits");
        }
        credited += returned;
        if (length == 0) {
            pair.postReceives(prepend((int) ~id, 0));
        } else {
            slotOf[ringIndex(arrived)] = (int) ~id;
            lengthOf[ringIndex(arrived++)] = length;
        }
    }

    private static int ringIndex(long number) {
        return (int) (number % CREDITS);
    }

    boolean hasUnread() {
        return consumed < arrived;
    }

    long read(MemorySegment destination, long offset, long length) {
        long done = 0;
        while (done < length && hasUnread()) {
            int oldest = ringIndex(consumed);
            int count = (int) Math.min(length - done, lengthOf[oldest] - readOfOldest);
            MemorySegment.copy(slots, receiveOffset(slotOf[oldest]) + readOfOldest, destination, offset + done, count);
            done += count;
            readOfOldest += count;
            if (readOfOldest == lengthOf[oldest]) {
                readOfOldest = 0;
                consumed++;
            }
        }
        return done;
    }

    /** Posts the buffers that have been read, and sends credits if the peer may be short of them. */
    void returnCredits() throws IOException {
        if (consumed - reposted >= REPOST_BATCH) {
            long chain = 0;
            for (long number = consumed - 1; number >= reposted; number--) {
                chain = prepend(slotOf[ringIndex(number)], chain);
            }
            reposted = consumed;
            pair.postReceives(chain);
        }
        if (owesCredits() && sends.hasRoomForMessage()) {
            send(0, 0);
            sends.post();
        }
    }

    boolean owesCredits() {
        return reposted - reported >= CREDITS / 2;
    }

    /** Sends an empty message whose completion shows that everything has arrived; false if there is no room yet. */
    boolean sendLast() throws IOException {
        if (!sends.hasRoomForMessage()) {
            return false;
        }
        send(0, 0);
        sends.signalLast();
        sends.post();
        return true;
    }
}
