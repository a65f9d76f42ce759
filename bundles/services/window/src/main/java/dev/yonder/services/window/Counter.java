package dev.yonder.services.window;

import dev.yonder.core.Mapping;

/**
 * How often one rank has posted to another, or completed on it. It lies in the memory of the rank that waits for it. The
 * other stores there while the direct lane is open, and otherwise sends the count in a note. A waiter says that it is asleep
 * before it stops watching, and is then sent the note as well. One thread at a time raises it, and one waits for it.
 *
 * <pre>
 * 0   the count, as stored      8   the count, as noted      16   1 while the waiter is asleep
 * </pre>
 */
public record Counter(Mapping memory, long at) {
    static final long BYTES = 32;

    private static final long STORED = 0;
    /** Apart from the other, so that a late note cannot undo a store. */
    private static final long NOTED = 8;

    private static final long ASLEEP = 16;

    /** Stores the count, and says whether the waiter needs the note too. */
    public boolean raise(long count) {
        memory.setVolatile(at + STORED, count);
        return memory.getVolatile(at + ASLEEP) != 0;
    }

    /** On the waiter's rank, under the role. */
    void onNote(long count) {
        memory.setVolatile(at + NOTED, count);
    }

    public boolean hasReached(long count) {
        return memory.getVolatile(at + STORED) >= count || memory.getVolatile(at + NOTED) >= count;
    }

    /** A waiter that has set this looks at the count once more before it sleeps. */
    public void setAsleep(boolean asleep) {
        memory.setVolatile(at + ASLEEP, asleep ? 1 : 0);
    }
}
