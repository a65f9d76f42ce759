package dev.yonder.services.window;

import dev.yonder.core.progress.Engine;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * The first part of a window's waits for words in mapped memory. It ends before the thread would sleep until woken, since a
 * store wakes nobody. Thread-safe.
 *
 * <p>While no messages flow, it takes few turns of progress and outlasts a time slice of the other rank. A program's first
 * second is full of such waits, and the turns and notes that they would need take as long to compile as all the rest.
 */
final class Watcher {
    /** A watch checks no timeout, so a wait with a shorter one than this does not watch. */
    static final long SHORT_TIMEOUT_NS = 100_000_000;

    private static final long FIRST_TURN_NS = 50_000;
    private static final long YIELDING_NS = 300_000;
    private static final long DOZE_NS = 20_000;
    private static final long LONGEST_NS = 8_000_000;
    private static final int SPINS_BETWEEN_YIELDS = 64;
    private static final int MAX_QUIET_THREADS = 4;
    private static final int WAITS_AFTER_TRAFFIC = 64;

    /** Less than the count at which {@link Engine#help} starts to nap. */
    private static final int MAX_IDLE = 500;
    /** Other traffic keeps the idle count low, and the waiter must still get to its checks. */
    private static final int MAX_BUSY_TURNS = 200;

    private final Engine engine;
    private final AtomicInteger quietThreads = new AtomicInteger();
    /** So many more waits help with progress from the start, since a turn has found work. Racy, which only shifts that. */
    private int busyWaits;

    /** What a thread waits for. Only that thread asks. */
    interface Awaited {
        boolean hasCome();
    }

    Watcher(Engine engine) {
        this.engine = engine;
    }

    /**
     * Waits for some milliseconds at most, and returns whether it has come.
     *
     * @param byStore whether it is likely to come by a store, and not in a message that this thread has to read
     */
    boolean watch(Awaited awaited, boolean byStore) {
        if (!byStore) {
            return help(awaited);
        }
        int spins = spins();
        return spin(awaited, spins) || watchLonger(awaited, Math.min(spins, SPINS_BETWEEN_YIELDS));
    }

    /** Returns how often to look before doing anything else. */
    int spins() {
        int spins = engine.spinsBeforeHelp();
        return busyWaits > 0 ? Math.min(spins, SPINS_BETWEEN_YIELDS) : spins;
    }

    private static boolean spin(Awaited awaited, int spins) {
        for (int left = spins; !awaited.hasCome(); left--) {
            if (left == 0) {
                return false;
            }
            Thread.onSpinWait();
        }
        return true;
    }

    private boolean watchLonger(Awaited awaited, int spins) {
        if (busyWaits > 0) {
            busyWaits--;
            return help(awaited);
        }
        try {
            return quietThreads.incrementAndGet() <= MAX_QUIET_THREADS && watchQuietly(awaited, spins);
        } finally {
            quietThreads.decrementAndGet();
        }
    }

    /** Yields and then dozes between looks, and takes a turn whenever the wait has doubled. */
    private boolean watchQuietly(Awaited awaited, int spins) {
        long startNs = System.nanoTime();
        long nextTurnNs = FIRST_TURN_NS;
        do {
            long waitedNs = System.nanoTime() - startNs;
            if (waitedNs > LONGEST_NS || Thread.currentThread().isInterrupted()) {
                return false;
            }
            if (waitedNs > nextTurnNs) {
                nextTurnNs = 2 * waitedNs;
                if (engine.progress() > 0) {
                    busyWaits = WAITS_AFTER_TRAFFIC;
                    return help(awaited);
                }
            }
            if (waitedNs < YIELDING_NS) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(DOZE_NS);
            }
        } while (!spin(awaited, spins));
        return true;
    }

    private boolean help(Awaited awaited) {
        for (int busyTurns = 0, idle = 0; !awaited.hasCome(); ) {
            if (idle == Engine.PARK || idle >= MAX_IDLE || busyTurns == MAX_BUSY_TURNS) {
                return false;
            }
            idle = engine.help(idle);
            if (idle == 0) {
                busyTurns++;
                busyWaits = WAITS_AFTER_TRAFFIC;
            }
        }
        return true;
    }
}
