package dev.yonder.counters;

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.function.ToLongFunction;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Counts operations and their bytes exactly, from any thread. An atomic add would cost as much as a small operation, so a thread has
 * a pair of counters to itself, which passes to another when it has ended. A thread that finds none free adds atomically to a shared pair.
 */
@SuppressWarnings("ReachabilityFenceUsage") // Access by address throws nothing.
public final class Meter {

    private static final int OWNED = 64;
    private static final int PROBES = 4;
    private static final int SHARED = 16;
    private static final int OFFER_PERIOD = 4096;

    /** The owned cells by thread id, and then the shared ones. Written with the monitor held. */
    private final @Nullable Cell[] cells = new Cell[OWNED + SHARED];

    private final CounterGroup group;
    private final Metric operations;
    private final Metric bytes;
    private final String[] labels;

    /** Guarded by this. */
    private boolean closed;

    /** One thread's pair of counters. Any thread may keep a reference to it, and publish that by a race. */
    public static final class Cell {
        private @Nullable Object key;

        /** A thread's id, or 0 once the meter is closed. */
        private long owner;

        private final long operationsAt;
        private final long bytesAt;
        private final Counter operations;
        private final Counter bytes;
        private final WeakReference<Thread> thread = new WeakReference<>(Thread.currentThread());

        private Cell(Counter operations, Counter bytes) {
            this.operations = operations;
            this.bytes = bytes;
            owner = Thread.currentThread().threadId();
            operationsAt = operations.address;
            bytesAt = bytes.address;
        }

        /** Counts one operation, with the fewest loads, if this is the calling thread's cell for the key. Says whether it is. */
        public boolean tryCount(Object expected, long length) {
            if (key != expected || owner != Thread.currentThread().threadId()) {
                return false;
            }
            count(length);
            return true;
        }

        private void count(long length) {
            UnsafeApi.putLong(operationsAt, UnsafeApi.getLong(operationsAt) + 1);
            UnsafeApi.putLong(bytesAt, UnsafeApi.getLong(bytesAt) + length);
            Reference.reachabilityFence(this);
        }

        private boolean hasOwner() {
            Thread known = thread.get();
            return known != null && known.isAlive();
        }
    }

    Meter(CounterGroup group, Metric operations, Metric bytes, String[] labels) {
        this.group = group;
        this.operations = operations;
        this.bytes = bytes;
        this.labels = labels;
    }

    /** Counts one operation. */
    public void count(long length) {
        if (Counter.COUNTS) {
            long id = Thread.currentThread().threadId();
            Cell cell = cells[(int) id & (OWNED - 1)];
            if (cell != null && cell.owner == id) {
                cell.count(length);
            } else {
                try {
                    countElsewhere(id, length);
                } catch (OutOfMemoryError _) {
                    // The operation must end, though a full heap loses its count.
                }
            }
        }
    }

    /**
     * As {@link #count(long)}. At a thread's first call, and then now and again, it returns that thread's cell for {@link Cell#tryCount}. So
     * threads that keep their cells in one field seldom write it.
     *
     * @param key the same in every call on this meter
     */
    public @Nullable Cell countAndOffer(Object key, long length) {
        count(length);
        long id = Thread.currentThread().threadId();
        Cell own = cells[(int) id & (OWNED - 1)];
        if (own == null || own.owner != id || (own.key != null && own.operations.get() % OFFER_PERIOD != 0)) {
            return null;
        }
        own.key = key;
        return own;
    }

    private void countElsewhere(long id, long length) {
        for (int probe = 0; probe < PROBES; probe++) {
            int index = ((int) id + probe * (SHARED + 1)) & (OWNED - 1);
            Cell cell = cells[index];
            if (cell == null ? group.hasRoomToSpare() : cell.owner != id && !cell.hasOwner()) {
                cell = claim(index);
            }
            if (cell != null && cell.owner == id) {
                cell.count(length);
                return;
            }
        }
        int index = OWNED + (group.hasRoomToSpare() ? (int) id & (SHARED - 1) : 0);
        Cell cell = cells[index];
        cell = cell != null ? cell : claim(index);
        if (cell != null) {
            cell.operations.addAtomically(1);
            cell.bytes.addAtomically(length);
        }
    }

    /** Returns the cell at the index, which another thread may have taken first; or null once the meter is closed. */
    private synchronized @Nullable Cell claim(int index) {
        Cell cell = cells[index];
        if (cell == null && !closed) {
            cells[index] = new Cell(group.counter(operations, labels), group.counter(bytes, labels));
        } else if (cell != null && index < OWNED && !cell.hasOwner()) {
            cells[index] = new Cell(cell.operations, cell.bytes);
        }
        return cells[index];
    }

    public synchronized long operations() {
        return sum(cell -> cell.operations.get());
    }

    public synchronized long bytes() {
        return sum(cell -> cell.bytes.get());
    }

    private long sum(ToLongFunction<Cell> value) {
        long sum = 0;
        for (Cell cell : cells) {
            sum += cell == null ? 0 : value.applyAsLong(cell);
        }
        return sum;
    }

    synchronized void close() {
        closed = true;
        for (Cell cell : cells) {
            if (cell != null) {
                cell.owner = 0;
            }
        }
        Arrays.fill(cells, null);
    }
}
