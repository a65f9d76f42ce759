package dev.yonder.services.window;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.core.memory.Guards;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * One target's lock: its holders and waiters, in the order in which they asked. It lies in memory beside the window's, so
 * an origin on the direct lane works it itself, and the target does so for the others.
 *
 * <pre>
 * 0   entry count      8   1 if a holder has failed since the last exclusive grant      16   entries
 * entry: bit 0 exclusive, bit 1 granted, bits 2-23 the asker's window rank, bits 24-63 its ticket
 * </pre>
 *
 * <p>Every call needs the table's mutex, and stores in an order that leaves the table usable if its process dies between
 * any two stores: at worst an entry stands twice.
 */
public final class LockTable {
    /** Entries beyond one for each rank. Past them, askers try again without a place in the queue. */
    private static final int SPARE_ENTRIES = 4096;

    private static final long COUNT = 0;
    private static final long HOLDER_FAILED = 8;
    private static final long ENTRIES = 16;
    private static final long EXCLUSIVE = 1;
    private static final long GRANTED = 2;
    private static final VarHandle WORD = JAVA_LONG.varHandle();

    private final MemorySegment table;
    private final MemorySegment guard;
    private final Guards guards;

    /** What an asker is told. The order is part of the wire version. */
    public enum Answer {
        GRANTED,
        GRANTED_AFTER_FAILURE,
        QUEUED,
        TRY_AGAIN
    }

    public LockTable(MemorySegment table, MemorySegment guard, Guards guards) {
        this.table = table;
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

    /** Queues the request unless it is queued, and says how it stands. Never waits for the mutex. */
    public Answer ask(long entry) {
        if (!guards.tryLock(guard, Guards.SERVICE_LOCK)) {
            return Answer.TRY_AGAIN;
        }
        try {
            long count = read(COUNT);
            long place = 0;
            boolean blocked = false;
            for (; place < count && (entryAt(place) & ~GRANTED) != entry; place++) {
                blocked |= ((entryAt(place) | entry) & EXCLUSIVE) != 0;
            }
            if (place == count) {
                if (slot(count) == table.byteSize()) {
                    return Answer.TRY_AGAIN;
                }
                write(slot(place), entry);
                write(COUNT, count + 1);
            }
            if (blocked) {
                return Answer.QUEUED;
            }
            write(slot(place), entry | GRANTED);
            boolean afterFailure = read(HOLDER_FAILED) != 0;
            if ((entry & EXCLUSIVE) != 0) {
                write(HOLDER_FAILED, 0);
            }
            return afterFailure ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
        } finally {
            Guards.unlock(guard, Guards.SERVICE_LOCK);
        }
    }

    /**
     * Removes holders and waiters. Never waits for the mutex.
     *
     * @param failed whether they are removed because their rank has failed
     * @return the waiters whose turn it now is, or null if the mutex was busy
     */
    public long @Nullable [] remove(java.util.function.LongPredicate which, boolean failed) {
        if (!guards.tryLock(guard, Guards.SERVICE_LOCK)) {
            return null;
        }
        try {
            long count = read(COUNT);
            long kept = 0;
            for (long place = 0; place < count; place++) {
                long entry = entryAt(place);
                if (!which.test(entry & ~GRANTED)) {
                    write(slot(kept++), entry);
                } else if (failed && (entry & GRANTED) != 0) {
                    write(HOLDER_FAILED, 1);
                }
            }
            write(COUNT, kept);
            long front = Math.min(kept, 1);
            while (front < kept && ((entryAt(0) | entryAt(front)) & EXCLUSIVE) == 0) {
                front++;
            }
            return front == 0
                    ? new long[0]
                    : java.util.stream.LongStream.range(0, front)
                            .map(this::entryAt)
                            .filter(entry -> (entry & GRANTED) == 0)
                            .toArray();
        } finally {
            Guards.unlock(guard, Guards.SERVICE_LOCK);
        }
    }

    private static long slot(long place) {
        return ENTRIES + place * Long.BYTES;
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
