package dev.yonder.core.mailbox;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Mapping;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The owner's side of a mailbox's memory. One thread at a time, unless noted.
 *
 * <p>Before it sleeps, it sets its flag and then checks for fragments. The writer stores a fragment and then checks the flag. All four accesses are volatile, so one side sees the other.
 */
public final class MailboxReader {
    private final Mapping memory;
    private final long base;
    private final long address;
    private final long ringBytes;
    private final Fragment first = new Fragment();
    private final AtomicLong count = new AtomicLong();
    private long credited;
    private long uncreditedBytes;

    /** Takes memory that was zero when the first side came, and where the {@link MailboxLayout} starts in it. */
    public MailboxReader(Mapping memory, long base, long ringBytes) {
        this.memory = memory;
        this.base = base;
        this.address = memory.segment().address() + base;
        this.ringBytes = ringBytes;
    }

    /** Any thread: returns how many fragments have been dropped, which is the number of the first that is left. */
    public long count() {
        return count.get();
    }

    /** Any thread. */
    public boolean hasArrived(long number) {
        return MailboxLayout.isHeaderOf(memory.getVolatile(base + MailboxLayout.slot(number)), number);
    }

    /** Any thread: says whether a fragment has arrived, and is a step of the context. */
    boolean isStep(long number, long context) {
        long slot = base + MailboxLayout.slot(number);
        long header = memory.getVolatile(slot);
        return MailboxLayout.isHeaderOf(header, number)
                && (MailboxLayout.kindAndFlagsOf(header) & Fragment.KIND) == Fragment.STEP
                && memory.get(slot + MailboxLayout.CONTEXT) == context;
    }

    long contextOf(long number) {
        return memory.get(base + MailboxLayout.slot(number) + MailboxLayout.CONTEXT);
    }

    /** Returns the first fragment, which has arrived. */
    public Fragment first() {
        long slot = base + MailboxLayout.slot(count.get());
        long header = memory.get(slot);
        if (!MailboxLayout.isInBounds(header, ringBytes)) {
            throw outOfBounds(header);
        }
        Fragment fragment = first;
        fragment.kindAndFlags = MailboxLayout.kindAndFlagsOf(header);
        fragment.length = MailboxLayout.lengthOf(header);
        fragment.at = address + MailboxLayout.offsetOf(header);
        fragment.context = memory.get(slot + MailboxLayout.CONTEXT);
        fragment.key = memory.get(slot + MailboxLayout.KEY);
        return fragment;
    }

    private static YonderException outOfBounds(long header) {
        return new YonderException(
                ErrorCode.PROTOCOL_ERROR,
                "a fragment of %d bytes at offset %d is outside its mailbox"
                        .formatted(MailboxLayout.lengthOf(header), MailboxLayout.offsetOf(header)));
    }

    @SuppressWarnings("ReferenceEquality")
    boolean isFirst(Fragment fragment) {
        return fragment == first;
    }

    /** Drops what {@link #first()} gave. Returns true if the writer must now be told the {@link #count()}. */
    public boolean drop() {
        long next = count.get() + 1;
        count.setRelease(next);
        uncreditedBytes += first.length;
        if (next - credited < MailboxLayout.SLOTS / 4 && uncreditedBytes < ringBytes / 4) {
            return false;
        }
        credited = next;
        uncreditedBytes = 0;
        return true;
    }

    /** Finishes a fragment whose frame has brought its payload. */
    void publish(long header, long context, long key) {
        MailboxWriter.publish(memory, base, header, context, key);
    }

    /** Any thread: returns how many of the owner's own fragments the peer is known to have read. */
    public long credit() {
        return Math.max(
                memory.getVolatile(base + MailboxLayout.CREDIT_STORED),
                memory.getVolatile(base + MailboxLayout.CREDIT_SENT));
    }

    void onCreditFrame(long credit) {
        memory.setRelease(base + MailboxLayout.CREDIT_SENT, credit);
    }

    /** Makes sure that the zeros of a retired mapping are not taken for the next fragment's header. */
    void retire() {
        if (MailboxLayout.isHeaderOf(0, count.get())) {
            count.incrementAndGet();
        }
    }

    /** Asks to be woken, or stops asking. */
    public void setAsleep(boolean asleep) {
        memory.setVolatile(base + MailboxLayout.ASLEEP, asleep ? 1 : 0);
    }
}
