package dev.yonder.transport.verbs;

import java.io.IOException;

/**
 * The flow control of one queue pair. Every put and message takes one of the peer's receives, and a message that has bytes also
 * takes a slot of its ring. Each carries immediate data, which says what it is and returns the sender's own receives and slots:
 *
 * <pre>
 * bits 0-13 a message's length, or all ones for a put   14-19 slots freed so far   20-31 receives posted again so far
 * </pre>
 *
 * When half of either are owed and nothing else is leaving, an empty message returns them.
 */
final class Credits {
    static final int SLOTS = 32;
    static final int SLOT_BYTES = 8 << 10;
    static final int LEAST_RECEIVES = 256;
    static final int MAX_RECEIVES = 1024;

    /** The length that stands for a put. */
    static final int PUT = (1 << 14) - 1;

    private static final int SLOTS_SHIFT = 14;
    private static final int SLOTS_MASK = 63;
    private static final int RECEIVES_SHIFT = 20;
    private static final int RECEIVES_MASK = 4095;

    // How many of the peer's receives each kind leaves for the next: messages, credits, and the last message.
    private static final int LEFT_BY_PUTS = 48;
    private static final int LEFT_BY_MESSAGES = 8;
    private static final int LEFT_BY_CREDITS = 1;

    /** The receives of the end that has fewer; 0 until it is connected. */
    private int window;

    // The peer's.
    private long receivesUsed;
    private long receivesReturned;
    private long usedAtWake;
    private long slotsUsed;
    private long slotsReturned;

    // This end's.
    private long receivesReposted;
    private long receivesReported;
    private long slotsFreed;
    private long slotsReported;

    void open(int receives) {
        window = receives;
    }

    private long receivesLeft() {
        return window - (receivesUsed - receivesReturned);
    }

    boolean allowsPut() {
        return receivesLeft() > LEFT_BY_PUTS;
    }

    boolean allowsMessage() {
        return slotsUsed - slotsReturned < SLOTS && receivesLeft() > LEFT_BY_MESSAGES;
    }

    boolean allowsLast() {
        return receivesLeft() > 0;
    }

    /** Says whether an empty message should go now. */
    boolean areDue() {
        return (slotsFreed - slotsReported >= SLOTS / 2 || receivesReposted - receivesReported >= window / 2)
                && receivesLeft() > LEFT_BY_CREDITS;
    }

    /** Returns the slot that the next message takes. */
    int nextSlot() {
        return (int) (slotsUsed % SLOTS);
    }

    /** Says whether the next put or message must wake the peer. A put does so only that the peer returns receives in time. */
    boolean takeWake(int length) {
        boolean wakes = length != PUT || receivesUsed - usedAtWake >= window / 8;
        usedAtWake = wakes ? receivesUsed : usedAtWake;
        return wakes;
    }

    /** Counts a put or message as sent, and returns its immediate data. */
    int spend(int length) {
        receivesUsed++;
        slotsUsed += length != PUT && length > 0 ? 1 : 0;
        slotsReported = slotsFreed;
        receivesReported = receivesReposted;
        return length | ((int) slotsFreed & SLOTS_MASK) << SLOTS_SHIFT | (int) receivesReposted << RECEIVES_SHIFT;
    }

    /** Takes the immediate data that has come, and returns the length in it. */
    int take(int immediate) throws IOException {
        slotsReturned += ((immediate >>> SLOTS_SHIFT) - slotsReturned) & SLOTS_MASK;
        receivesReturned += ((immediate >>> RECEIVES_SHIFT) - receivesReturned) & RECEIVES_MASK;
        int length = immediate & PUT;
        if (slotsReturned > slotsUsed || receivesReturned > receivesUsed || (length > SLOT_BYTES && length != PUT)) {
            throw new IOException("the peer does not keep to its credits");
        }
        return length;
    }

    void onSlotFreed() {
        slotsFreed++;
    }

    void onReposted(int receives) {
        receivesReposted += receives;
    }
}
