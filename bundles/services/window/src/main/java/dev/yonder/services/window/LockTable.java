package dev.yonder.services.window;

import dev.yonder.core.Mapping;
import java.util.Arrays;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One target's lock: its holders and waiters, in the order in which they asked. It lies in memory beside the window's, so
 * an origin on the direct lane works it itself, and the target does so for the others. Thread-safe.
 *
 * <pre>
 * 0    state: FREE, IN_QUEUE, or the entry of the only holder      8    the queue's mutex: 0, or a world rank plus one
 * 16   place of the first entry      24   place after the last     32   1 if a holder has failed
 * 40   the number of hand-overs      48   a ring of entries
 * entry: bit 0 exclusive, bit 1 granted, bit 2 to be told, bits 3-23 the asker's window rank plus one, bits 24-63 its ticket
 * </pre>
 *
 * <p>A lone holder takes and frees the lock by a compare-and-swap of the state. Anyone else takes the mutex and moves that
 * holder into the queue, which counts only while the state is {@code IN_QUEUE}. The queue is given up again once it has at most
 * a holder and no news of a failed one.
 *
 * <p>No call waits for the mutex. Stores come in an order that leaves the table usable if a process dies between any two: at
 * worst an entry stands twice in a row.
 */
public final class LockTable {
    /** Entries beyond one for each rank. Past them, askers try again without a place in the queue. */
    private static final int SPARE_ENTRIES = 4096;

    private static final long STATE = 0;
    private static final long MUTEX = 8;
    private static final long HEAD = 16;
    private static final long TAIL = 24;
    private static final long HOLDER_FAILED = 32;
    private static final long HAND_OVERS = 40;
    private static final long ENTRIES = 48;

    private static final long FREE = 0;
    private static final long IN_QUEUE = -1;
    private static final long EXCLUSIVE = 1;
    private static final long GRANTED = 2;
    private static final long TELL = 4;
    private static final long MARKS = GRANTED | TELL;
    private static final int MUTEX_TRIES = 128;
    private static final Turns NOBODY = new Turns(new long[0], false);

    private final Mapping memory;
    private final long at;
    private final long capacity;
    private final long stamp;
    private final IntPredicate hasEnded;
    /** Under this object's monitor, which a thread has for as long as it has the mutex. */
    private boolean retired;

    /** What an asker is told. The order is part of the wire version. */
    public enum Answer {
        GRANTED(0),
        GRANTED_AFTER_FAILURE(1),
        QUEUED(2),
        /** The mutex was busy, and nothing has changed. */
        TRY_AGAIN(3),
        /** The request has no place. */
        FULL(4);

        final int code;

        Answer(int code) {
            this.code = code;
        }

        boolean isGrant() {
            return this == GRANTED || this == GRANTED_AFTER_FAILURE;
        }
    }

    /** The waiters that have just been granted the lock, and have asked to be told. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Turns(long[] entries, boolean afterFailure) {}

    /** Takes where the table lies, this process's world rank, and the test for a world rank that can no longer touch memory. */
    public LockTable(Mapping memory, long at, long byteSize, int worldRank, IntPredicate hasEnded) {
        this.memory = memory;
        this.at = at;
        this.capacity = (byteSize - ENTRIES) / Long.BYTES;
        this.stamp = worldRank + 1L;
        this.hasEnded = hasEnded;
    }

    /** Returns a table's size, in whole cache lines. */
    static long byteSize(int ranks) {
        return Math.ceilDiv(ENTRIES + (ranks + (long) SPARE_ENTRIES) * Long.BYTES, 64) * 64;
    }

    /** Names one request. No entry is 0. */
    public static long entry(int member, long ticket, boolean exclusive) {
        return ticket << 24 | (member + 1L) << 3 | (exclusive ? EXCLUSIVE : 0);
    }

    public static int memberOf(long entry) {
        return ((int) entry >>> 3 & 0x1f_ffff) - 1;
    }

    /** Takes the lock if nobody holds or seeks it, and no holder has failed. */
    public boolean tryTake(long entry) {
        return memory.compareAndSet(at + STATE, FREE, entry);
    }

    /** Frees the lock if the entry is all that the table has. After false, call {@link #release}. */
    public boolean tryFree(long entry) {
        return memory.compareAndSet(at + STATE, entry, FREE);
    }

    /** As {@link #tryTake}, looking several times. Most holders are gone sooner than an asker could join the queue. */
    boolean spinFor(long entry, int spins) {
        for (int i = 0; i < spins; i++) {
            long state = read(STATE);
            if (state == FREE && tryTake(entry)) {
                return true;
            }
            if (!isExclusive(entry) && (state == IN_QUEUE || !isExclusive(state))) {
                // It may be able to share.
                return false;
            }
            Thread.onSpinWait();
        }
        return false;
    }

    /** Returns a count that changes whenever a waiter is granted the lock. */
    public long handOvers() {
        return read(HAND_OVERS);
    }

    /**
     * Says how a request stands.
     *
     * @param queued whether it has been answered {@code QUEUED}; if not, it is queued first
     * @param tell whether to name it in the {@link Turns} that grant it. That need be said only once
     */
    public Answer ask(long entry, boolean queued, boolean tell) {
        return (queued ? read(STATE) == entry : tryTake(entry)) ? Answer.GRANTED : askQueue(entry, queued, tell);
    }

    private synchronized Answer askQueue(long entry, boolean queued, boolean tell) {
        if (!enter()) {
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
                if ((other & ~MARKS) == entry) {
                    write(slot(place), entry | GRANTED);
                    return read(HOLDER_FAILED) != 0 ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
                }
                if (isExclusive(other | entry)) {
                    if (tell) {
                        markToBeTold(entry, place, tail);
                    }
                    return Answer.QUEUED;
                }
            }
            return Answer.FULL;
        } finally {
            leave();
        }
    }

    private void markToBeTold(long entry, long from, long tail) {
        for (long place = tail - 1; place > from; place--) {
            if (entryAt(place) == entry) {
                write(slot(place), entry | TELL);
                return;
            }
        }
    }

    /**
     * Removes a holder or a waiter, if it is there, and grants the lock to those whose turn that brings.
     *
     * @param used whether the program got the lock. Only an exclusive holder that did has been told of a failed one
     * @return null if the mutex was busy
     */
    public @Nullable Turns release(long entry, boolean used) {
        return tryFree(entry) ? NOBODY : releaseFromQueue(entry, used);
    }

    private synchronized @Nullable Turns releaseFromQueue(long entry, boolean used) {
        if (!enter()) {
            return null;
        }
        try {
            long place = read(HEAD);
            long tail = read(TAIL);
            boolean behindExclusive = false;
            for (; place < tail && (entryAt(place) & ~MARKS) != entry; place++) {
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
            } while (place < tail && (entryAt(place) & ~MARKS) == entry);
            // A shared entry holds up only an exclusive one.
            long head = read(HEAD);
            return !behindExclusive && head < tail && isExclusive(entry | entryAt(head)) ? grantFront() : NOBODY;
        } finally {
            leave();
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

    /** Removes a failed rank's entries, and grants the lock to those whose turn it is. Returns null if the mutex was busy. */
    public synchronized @Nullable Turns removeFailed(int member) {
        if (!enter()) {
            return retired ? NOBODY : null;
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
            return grantFront();
        } finally {
            leave();
        }
    }

    /** Returns the holders, or none if the mutex was busy. */
    public synchronized long[] holders() {
        if (!enter()) {
            return NOBODY.entries;
        }
        try {
            long head = read(HEAD);
            long[] holders = new long[frontLength()];
            int count = 0;
            for (int i = 0; i < holders.length; i++) {
                if ((entryAt(head + i) & GRANTED) != 0) {
                    holders[count++] = entryAt(head + i) & ~MARKS;
                }
            }
            return Arrays.copyOf(holders, count);
        } finally {
            leave();
        }
    }

    /** Before the memory is retired, which must not happen under a thread that has the mutex. It is busy from then on. */
    synchronized void retire() {
        retired = true;
    }

    private Turns grantFront() {
        long head = read(HEAD);
        int length = frontLength();
        long[] told = NOBODY.entries;
        int count = 0;
        for (int i = 0; i < length; i++) {
            long entry = entryAt(head + i);
            write(slot(head + i), entry | GRANTED);
            if ((entry & MARKS) == TELL) {
                told = count == 0 ? new long[length - i] : told;
                told[count++] = entry & ~MARKS;
            }
        }
        write(HAND_OVERS, read(HAND_OVERS) + 1);
        return count == 0 ? NOBODY : new Turns(Arrays.copyOf(told, count), read(HOLDER_FAILED) != 0);
    }

    /** Returns how many entries, from the first on, may hold the lock together. */
    private int frontLength() {
        long head = read(HEAD);
        long tail = read(TAIL);
        long end = Math.min(head + 1, tail);
        while (end < tail && !isExclusive(entryAt(head) | entryAt(end))) {
            end++;
        }
        return (int) (end - head);
    }

    /** Tries for the mutex, and with it makes the queue count. */
    private boolean enter() {
        for (int i = 0; i < MUTEX_TRIES && !retired; i++) {
            long holder = read(MUTEX);
            if ((holder == 0 || hasEnded.test((int) holder - 1)) && memory.compareAndSet(at + MUTEX, holder, stamp)) {
                formQueue();
                return true;
            }
            Thread.onSpinWait();
        }
        return false;
    }

    private void formQueue() {
        for (long state; (state = read(STATE)) != IN_QUEUE; ) {
            write(HEAD, 0);
            write(TAIL, state == FREE ? 0 : 1);
            write(ENTRIES, state | GRANTED);
            memory.compareAndSet(at + STATE, state, IN_QUEUE);
        }
    }

    private void leave() {
        long head = read(HEAD);
        long length = read(TAIL) - head;
        if (read(HOLDER_FAILED) == 0 && (length == 0 || (length == 1 && (entryAt(head) & GRANTED) != 0))) {
            write(STATE, length == 0 ? FREE : entryAt(head) & ~MARKS);
        }
        write(MUTEX, 0);
    }

    static boolean isExclusive(long entry) {
        return (entry & EXCLUSIVE) != 0;
    }

    private long slot(long place) {
        return ENTRIES + Long.remainderUnsigned(place, capacity) * Long.BYTES;
    }

    private long entryAt(long place) {
        return read(slot(place));
    }

    private long read(long offset) {
        return memory.getVolatile(at + offset);
    }

    private void write(long offset, long value) {
        memory.setRelease(at + offset, value);
    }
}
