package dev.yonder.services.window;

import dev.yonder.core.Mapping;
import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One target's lock, with its holders and waiters in request order. It is in the target's {@link ControlBlock}. An
 * origin on the direct lane updates it itself; other origins send a message to the target. Thread-safe.
 *
 * <pre>
 * 0    state: FREE, IN_QUEUE, or the entry of the only holder      8    the queue's mutex: 0, or a serial plus one
 * 16   index of the first entry      24   index after the last     32   1 if a holder has failed
 * 40   the number of hand-overs      48   a ring of entries
 * entry: bit 0 exclusive, bit 1 granted, bit 2 must be woken, bits 3-23 window rank plus one, bits 24-63 ticket
 * </pre>
 *
 * <p>A lone holder takes and frees the lock by a compare-and-swap of the state. A second request takes the mutex and
 * moves that holder into the queue, which is valid only while the state is {@code IN_QUEUE}. The table returns to the
 * fast state once it has no waiters, at most one holder, and no failed holder to report.
 *
 * <p>No call blocks on the mutex. The stores are ordered so that the table stays usable if a process dies between any
 * two of them: at worst, an entry appears twice in a row.
 */
public final class LockTable {
    /** The capacity beyond one entry for each rank. When the queue is full, requests retry without being queued. */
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
    private static final long WAKE = 4;
    private static final long FLAGS = GRANTED | WAKE;
    private static final int MUTEX_TRIES = 128;
    private static final Grants NO_GRANTS = new Grants(new long[0], false);

    private final Mapping memory;
    private final long at;
    private final long capacity;
    private final long mutexOwnerId;
    private final IntPredicate hasEnded;
    /** Guarded by this. A thread holds the monitor for as long as it holds the mutex. */
    private boolean retired;

    /** The answer to a request. Its code is used in {@link WindowPort}'s messages. */
    public enum Answer {
        GRANTED(0),
        GRANTED_AFTER_FAILURE(1),
        QUEUED(2),
        /** The mutex was busy, and nothing has changed. */
        TRY_AGAIN(3),
        /** The queue is full, and the request is not in it. */
        FULL(4);

        final int code;

        Answer(int code) {
            this.code = code;
        }

        boolean isGrant() {
            return this == GRANTED || this == GRANTED_AFTER_FAILURE;
        }
    }

    /** The waiters that have just been granted the lock and must be woken. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Grants(long[] entries, boolean afterFailure) {}

    /** {@code hasEnded} says whether a serial can no longer touch memory, so that its mutex can be taken over. */
    public LockTable(Mapping memory, long at, long byteSize, int serial, IntPredicate hasEnded) {
        this.memory = memory;
        this.at = at;
        this.capacity = (byteSize - ENTRIES) / Long.BYTES;
        this.mutexOwnerId = serial + 1L;
        this.hasEnded = hasEnded;
    }

    /** Returns the size in bytes, rounded up to whole cache lines. */
    static long byteSize(int ranks) {
        return Math.ceilDiv(ENTRIES + (ranks + (long) SPARE_ENTRIES) * Long.BYTES, 64) * 64;
    }

    /** Returns the entry that identifies one request. It is never 0. */
    public static long entry(int rank, long ticket, boolean exclusive) {
        return ticket << 24 | (rank + 1L) << 3 | (exclusive ? EXCLUSIVE : 0);
    }

    public static int rankOf(long entry) {
        return ((int) entry >>> 3 & 0x1f_ffff) - 1;
    }

    /** Takes the lock if nobody holds or seeks it, and no holder has failed. */
    public boolean tryTake(long entry) {
        return memory.compareAndSet(at + STATE, FREE, entry);
    }

    /** Frees the lock if this is its only entry. If it returns false, call {@link #release}. */
    public boolean tryFree(long entry) {
        return memory.compareAndSet(at + STATE, entry, FREE);
    }

    /** Spins on {@link #tryTake}. Most holders release the lock in less time than it takes to join the queue. */
    boolean spinFor(long entry, int spins) {
        for (int i = 0; i < spins; i++) {
            long state = read(STATE);
            if (state == FREE && tryTake(entry)) {
                return true;
            }
            if (!isExclusive(entry) && (state == IN_QUEUE || !isExclusive(state))) {
                // A shared request may be granted at once through the queue.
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
     * Makes a request, or checks one that is already queued.
     *
     * @param queued whether it has been answered {@code QUEUED}; if not, it is queued first
     * @param wake whether the {@link Grants} that grant it must list it. The table remembers this
     */
    public Answer ask(long entry, boolean queued, boolean wake) {
        return (queued ? read(STATE) == entry : tryTake(entry)) ? Answer.GRANTED : askQueue(entry, queued, wake);
    }

    private synchronized Answer askQueue(long entry, boolean queued, boolean wake) {
        if (!tryLockMutex()) {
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
            for (long index = head; index < tail; index++) {
                long other = entryAt(index);
                if ((other & ~FLAGS) == entry) {
                    write(slot(index), entry | GRANTED);
                    return read(HOLDER_FAILED) != 0 ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
                }
                if (isExclusive(other | entry)) {
                    if (wake) {
                        markToWake(entry, index, tail);
                    }
                    return Answer.QUEUED;
                }
            }
            return Answer.FULL;
        } finally {
            unlockMutex();
        }
    }

    private void markToWake(long entry, long from, long tail) {
        for (long index = tail - 1; index > from; index--) {
            if (entryAt(index) == entry) {
                write(slot(index), entry | WAKE);
                return;
            }
        }
    }

    /**
     * Removes a holder or a waiter if it is present, and grants the lock to the next waiters.
     *
     * @param used whether the program got the lock. An exclusive holder that did clears the failed-holder flag
     * @return null if the mutex was busy
     */
    public @Nullable Grants release(long entry, boolean used) {
        return tryFree(entry) ? NO_GRANTS : releaseFromQueue(entry, used);
    }

    private synchronized @Nullable Grants releaseFromQueue(long entry, boolean used) {
        if (!tryLockMutex()) {
            return null;
        }
        try {
            long index = read(HEAD);
            long tail = read(TAIL);
            boolean behindExclusive = false;
            for (; index < tail && (entryAt(index) & ~FLAGS) != entry; index++) {
                behindExclusive |= isExclusive(entryAt(index));
            }
            if (index == tail) {
                return NO_GRANTS;
            }
            if (used && isExclusive(entry)) {
                write(HOLDER_FAILED, 0);
            }
            do {
                removeAt(index++);
            } while (index < tail && (entryAt(index) & ~FLAGS) == entry);
            // A shared entry blocks only an exclusive one.
            long head = read(HEAD);
            return !behindExclusive && head < tail && isExclusive(entry | entryAt(head)) ? grantFront() : NO_GRANTS;
        } finally {
            unlockMutex();
        }
    }

    /** Removes one entry by moving the earlier entries up by one. */
    private void removeAt(long index) {
        long head = read(HEAD);
        for (long to = index; to > head; to--) {
            write(slot(to), entryAt(to - 1));
        }
        write(HEAD, head + 1);
    }

    /** Removes a failed rank's entries, and grants the lock to the next waiters. Returns null if the mutex was busy. */
    public synchronized @Nullable Grants removeFailed(int rank) {
        if (!tryLockMutex()) {
            return retired ? NO_GRANTS : null;
        }
        try {
            long tail = read(TAIL);
            for (long index = read(HEAD); index < tail; index++) {
                long entry = entryAt(index);
                if (rankOf(entry) == rank) {
                    if ((entry & GRANTED) != 0) {
                        write(HOLDER_FAILED, 1);
                    }
                    removeAt(index);
                }
            }
            return grantFront();
        } finally {
            unlockMutex();
        }
    }

    /** Returns the holders, or none if the mutex was busy. */
    public synchronized long[] holders() {
        if (!tryLockMutex()) {
            return NO_GRANTS.entries;
        }
        try {
            long head = read(HEAD);
            LongStream front = LongStream.range(head, head + frontLength()).map(this::entryAt);
            return front.filter(entry -> (entry & GRANTED) != 0)
                    .map(entry -> entry & ~FLAGS)
                    .toArray();
        } finally {
            unlockMutex();
        }
    }

    /** Waits until no local thread holds the mutex, and makes it appear busy. Call it before the memory is freed. */
    synchronized void retire() {
        retired = true;
    }

    private Grants grantFront() {
        long head = read(HEAD);
        int length = frontLength();
        long[] toWake = NO_GRANTS.entries;
        int count = 0;
        for (int i = 0; i < length; i++) {
            long entry = entryAt(head + i);
            write(slot(head + i), entry | GRANTED);
            if ((entry & FLAGS) == WAKE) {
                toWake = count == 0 ? new long[length - i] : toWake;
                toWake[count++] = entry & ~FLAGS;
            }
        }
        write(HAND_OVERS, read(HAND_OVERS) + 1);
        return count == 0 ? NO_GRANTS : new Grants(Arrays.copyOf(toWake, count), read(HOLDER_FAILED) != 0);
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

    /** Tries to take the mutex. If it succeeds, it also moves a lone holder into the queue. */
    private boolean tryLockMutex() {
        for (int i = 0; i < MUTEX_TRIES && !retired; i++) {
            long holder = read(MUTEX);
            if ((holder == 0 || hasEnded.test((int) holder - 1))
                    && memory.compareAndSet(at + MUTEX, holder, mutexOwnerId)) {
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

    private void unlockMutex() {
        long head = read(HEAD);
        long length = read(TAIL) - head;
        if (read(HOLDER_FAILED) == 0 && (length == 0 || (length == 1 && (entryAt(head) & GRANTED) != 0))) {
            write(STATE, length == 0 ? FREE : entryAt(head) & ~FLAGS);
        }
        write(MUTEX, 0);
    }

    static boolean isExclusive(long entry) {
        return (entry & EXCLUSIVE) != 0;
    }

    private long slot(long index) {
        return ENTRIES + Long.remainderUnsigned(index, capacity) * Long.BYTES;
    }

    private long entryAt(long index) {
        return read(slot(index));
    }

    private long read(long offset) {
        return memory.getVolatile(at + offset);
    }

    private void write(long offset, long value) {
        memory.setRelease(at + offset, value);
    }
}
