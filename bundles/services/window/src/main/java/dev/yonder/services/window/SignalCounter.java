package dev.yonder.services.window;

import dev.yonder.core.Mapping;

/**
 * Counts the posts or completions of one sender, in the receiver's memory. The sender stores the count while the direct
 * lane is open, and otherwise sends it in a message. If the receiver has marked itself asleep, the sender does both.
 * One thread at a time sends, and one waits.
 *
 * <pre>
 * 0   the stored count      8   the count from messages      16   1 while the receiver is asleep
 * </pre>
 */
public record SignalCounter(Mapping memory, long at) {
    static final long BYTES = 32;

    private static final long STORED = 0;
    /** This is separate from STORED, so that a late message cannot undo a newer store. */
    private static final long RECEIVED = 8;

    private static final long ASLEEP = 16;

    /** Stores the count. Returns true if the receiver is asleep and needs a message too. */
    public boolean raise(long count) {
        memory.setVolatile(at + STORED, count);
        return memory.getVolatile(at + ASLEEP) != 0;
    }

    /** Records a count that came by message. Caller holds the progress lock. */
    void onMessage(long count) {
        memory.setVolatile(at + RECEIVED, count);
    }

    public boolean hasReached(long count) {
        return memory.getVolatile(at + STORED) >= count || memory.getVolatile(at + RECEIVED) >= count;
    }

    /** After setting this, the receiver must test the count once more before it sleeps. */
    public void setAsleep(boolean asleep) {
        memory.setVolatile(at + ASLEEP, asleep ? 1 : 0);
    }
}
