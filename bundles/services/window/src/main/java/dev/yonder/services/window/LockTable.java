package dev.yonder.services.window;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.core.memory.Guards;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One target's lock: its holders and waiters, in the order in which they asked. It lies in memory beside the window's, so
 * an origin on the direct lane works it itself, and the target does so for the others.
 *
 * <pre>
 * 0   place of the first entry      8   place after the last      16   1 if a holder has failed      24   a ring of entries
 * entry: bit 0 exclusive, bit 1 granted, bits 2-23 the asker's window rank, bits 24-63 its ticket
 * </pre>
 *
 * <p>Asking, taking a turn and releasing read only the holders at the front, however many wait behind them. Every call needs
 * the table's mutex and never waits for it. It stores in an order that leaves the table usable if its process dies between any
 * two stores: at worst an entry stands twice in a row.
 */
public final class LockTable {
    /** Entries beyond one for each rank. Past them, askers try again without a place in the queue. */
    private static final int SPARE_ENTRIES = 4096;

    private static final long HEAD = 0;
    private static final long TAIL = 8;
    private static final long HOLDER_FAILED = 16;
    private static final long ENTRIES = 24;
    private static final long EXCLUSIVE = 1;
    private static final long GRANTED = 2;
    private static final long[] NOBODY = {};
    private static final VarHandle WORD = JAVA_LONG.varHandle();

    private final MemorySegment table;
    private final long capacity;
    private final MemorySegment guard;
    private final Guards guards;

    /** What an asker is told. The order is part of the wire version. */
    public enum Answer {
        GRANTED,
        GRANTED_AFTER_FAILURE,
        QUEUED,
        /** The mutex was busy, and nothing has changed. */
        TRY_AGAIN,
        /** The request has no place. */
        FULL
    }

    public LockTable(MemorySegment table, MemorySegment guard, Guards guards) {
        this.table = table;
        this.capacity = (table.byteSize() - ENTRIES) / Long.BYTES;
        this.guard = guard;
        this.guards = guards;
    }

    /** Returns a table's size, in whole pages. */
    public static long byteSize(int ranks) {
        return Math.ceilDiv(ENTRIES + (ranks + (long) SPARE_ENTRIES) * Long.BYTES, 4096) * 4096;
    }

    /** Names one request. */
    public static long entry(int member, long ticket, boolean exclusive) {
        return ticket << 24 | (long) member << 2 | (exclusive ? EXCLUSIVE : 0);
    }

    public static int memberOf(long entry) {
        return (int) (entry >>> 2) & 0x3f_ffff;
    }

    /**
     * Says how a request stands, and grants it if its turn has come.
     *
     * @param queued whether it has been answered {@code QUEUED}; if not, it is queued first
     */
    public Answer ask(long entry, boolean queued) {
        if (!guards.tryLock(guard, Guards.SERVICE_LOCK)) {
            return Answer.TRY_AGAIN;
        }
        try {
            long head = read(HEAD);
            long tail = read(TAIL);
            if (!queued && tail - head < capacity) {
                write(slot(tail), entry);
                write(TAIL, ++tail);
            } else if (!queued) {
                return Answer.FULL;
            }
            for (long place = head; place < tail; place++) {
                long other = entryAt(place);
                if ((other & ~GRANTED) == entry) {
                    write(slot(place), entry | GRANTED);
                    return read(HOLDER_FAILED) != 0 ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
                }
                if (isExclusive(other | entry)) {
                    return Answer.QUEUED;
                }
            }
            return Answer.FULL;
        } finally {
            Guards.unlock(guard, Guards.SERVICE_LOCK);
        }
    }

    /**
     * Removes a holder or a waiter, if it is there.
     *
     * @param used whether the program got the lock. Only an exclusive holder that did has been told of a failed one
     * @return the waiters whose turn this brings, or null if the mutex was busy
     */
    public long @Nullable [] release(long entry, boolean used) {
        if (!guards.tryLock(guard, Guards.SERVICE_LOCK)) {
            return null;
        }
        try {
            long place = read(HEAD);
            long tail = read(TAIL);
            boolean behindExclusive = false;
            for (; place < tail && (entryAt(place) & ~GRANTED) != entry; place++) {
                behindExclusive |= isExclusive(entryAt(place));
            }
            if (place == tail) {
                return NOBODY;
            }
            if (used && isExclusive(entry)) {
                write(HOLDER_FAILED, 0);
            }
            do {
                removeAt(place++);
            } while (place < tail && (entryAt(place) & ~GRANTED) == entry);
            // A shared entry holds up only an exclusive one.
            long head = read(HEAD);
            return !behindExclusive && head < tail && isExclusive(entry | entryAt(head)) ? front(0) : NOBODY;
        } finally {
            Guards.unlock(guard, Guards.SERVICE_LOCK);
        }
    }

    /** Moves the entries before a place up by one. */
    private void removeAt(long place) {
        long head = read(HEAD);
        for (long to = place; to > head; to--) {
            write(slot(to), entryAt(to - 1));
        }
        write(HEAD, head + 1);
    }

    /** Removes a failed rank's entries. Returns every waiter whose turn it is, or null if the mutex was busy. */
    public long @Nullable [] removeFailed(int member) {
        if (!guards.tryLock(guard, Guards.SERVICE_LOCK)) {
            return null;
        }
        try {
            long tail = read(TAIL);
            for (long place = read(HEAD); place < tail; place++) {
                long entry = entryAt(place);
                if (memberOf(entry) == member) {
                    if ((entry & GRANTED) != 0) {
                        write(HOLDER_FAILED, 1);
                    }
                    removeAt(place);
                }
            }
            return front(0);
        } finally {
            Guards.unlock(guard, Guards.SERVICE_LOCK);
        }
    }

    /** Returns the holders, or none if the mutex was busy. */
    public long[] holders() {
        if (!guards.tryLock(guard, Guards.SERVICE_LOCK)) {
            return NOBODY;
        }
        try {
            return front(GRANTED);
        } finally {
            Guards.unlock(guard, Guards.SERVICE_LOCK);
        }
    }

    /** Returns the entries that may hold the lock together, of those whose granted bit is as given. */
    private long[] front(long granted) {
        long head = read(HEAD);
        long tail = read(TAIL);
        if (head == tail) {
            return NOBODY;
        }
        long end = head + 1;
        while (end < tail && !isExclusive(entryAt(head) | entryAt(end))) {
            end++;
        }
        return LongStream.range(head, end)
                .map(this::entryAt)
                .filter(entry -> (entry & GRANTED) == granted)
                .map(entry -> entry & ~GRANTED)
                .toArray();
    }

    private static boolean isExclusive(long entry) {
        return (entry & EXCLUSIVE) != 0;
    }

    private long slot(long place) {
        return ENTRIES + place % capacity * Long.BYTES;
    }

    private long entryAt(long place) {
        return read(slot(place));
    }

    private long read(long offset) {
        return table.get(JAVA_LONG, offset);
    }

    private void write(long offset, long value) {
        WORD.setRelease(table, offset, value);
    }
}
