package dev.yonder.core.mailbox;

import dev.yonder.core.Mapping;

/** Places fragments in a peer's mailbox, whichever way they travel. One thread at a time. */
public final class MailboxWriter {
    private final long ringBytes;

    /** For each fragment that the peer may not have read, the ring's position before it. */
    private final long[] starts = new long[MailboxLayout.SLOTS];

    private long count;
    private long position;

    /** The position after the fragment that was last placed. */
    private long nextPosition;

    private long knownRead;

    public MailboxWriter(long ringBytes) {
        this.ringBytes = ringBytes;
    }

    /** Returns the header of the next fragment, or 0 if there is no room. Nothing is used up until {@link #advance()}. */
    public long place(int kindAndFlags, int length) {
        long offset = MailboxLayout.slot(count) + MailboxLayout.INLINE;
        nextPosition = position;
        if (length > MailboxLayout.INLINE_BYTES) {
            long left = ringBytes - (position & (ringBytes - 1));
            long start = length <= left ? position : position + left;
            offset = MailboxLayout.RING + (start & (ringBytes - 1));
            nextPosition = start + ((length + MailboxLayout.LINE - 1) & -MailboxLayout.LINE);
        }
        int oldest = (int) knownRead & (MailboxLayout.SLOTS - 1);
        starts[(int) count & (MailboxLayout.SLOTS - 1)] = position;
        return count - knownRead < MailboxLayout.SLOTS - 1 && nextPosition - starts[oldest] <= ringBytes
                ? MailboxLayout.header(count, kindAndFlags, offset, length)
                : 0;
    }

    public void advance() {
        count++;
        position = nextPosition;
    }

    /** Takes how many fragments the peer has read. */
    public void onCredit(long read) {
        knownRead = Math.clamp(read, knownRead, count);
    }

    /** Shows the reader a fragment whose payload is in place. */
    public static void publish(Mapping memory, long base, long header, long context, long key) {
        long slot = base + MailboxLayout.slotOf(header);
        memory.set(slot + MailboxLayout.CONTEXT, context);
        memory.set(slot + MailboxLayout.KEY, key);
        memory.setVolatile(slot, header);
    }

    /** Tells the memory's owner how many of its fragments have been read. */
    public static void publishCredit(Mapping memory, long base, long read) {
        memory.setVolatile(base + MailboxLayout.CREDIT_STORED, read);
    }

    /** After publishing: clears the owner's flag, and says whether it must be woken. */
    public static boolean takeAsleep(Mapping memory, long base) {
        return memory.getVolatile(base + MailboxLayout.ASLEEP) != 0
                && memory.compareAndSet(base + MailboxLayout.ASLEEP, 1, 0);
    }
}
