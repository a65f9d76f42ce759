package dev.yonder.core.progress;
import dev.yonder.core.Progress;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * The first part of a wait for a word in mapped memory. It ends before the thread would sleep until woken, since a store alone
 * wakes nobody. Thread-safe.
 *
 * <p>While no frames flow, it leaves progress to the background thread, and outlasts a time slice of the other rank. A
 * program's first second is full of such waits, and the turns and wake-ups that they would need take as long to compile as all
 * the rest.
 */
public final class MemoryPoller {

    private static final int SPINS = 512;
    private static final int SPINS_BETWEEN_YIELDS = 64;
    private static final long YIELDING_NS = 1_000_000;
    private static final long DOZE_NS = 20_000;
    private static final long LONGEST_NS = 8_000_000;
    private static final int MAX_QUIET_THREADS = 4;
    private static final int WAITS_AFTER_TRAFFIC = 16;

    /** Other traffic keeps a waiter from ever being idle, and it must still get to its checks. */
    private static final int MAX_BUSY_TURNS = 200;

    private final ProgressEngine engine;
    private final IdleStrategy yields;
    private final AtomicInteger quietThreads = new AtomicInteger();
    private final MethodHandle watch =
            OutOfLine.find(MethodHandles.lookup(), "watchOutOfLine", boolean.class, Progress.Condition.class, boolean.class);

    /** So many more waits help with progress from the start. Racy, which only shifts that. */
    private int busyWaits;


    MemoryPoller(ProgressEngine engine, IdleStrategy yields) {
        this.engine = engine;
        this.yields = yields;
    }

    /** Says that a turn has moved frames, so that more are likely to need one. */
    public void noteTraffic() {
        busyWaits = WAITS_AFTER_TRAFFIC;
    }

    /**
     * Waits for some milliseconds at most, and returns whether it has come.
     *
     * @param byStore whether it is likely to come by a store, and not in a frame that this thread has to read
     */
    public boolean watch(Progress.Condition awaited, boolean byStore) {
        try {
            return (boolean) watch.invokeExact(this, awaited, byStore);
        } catch (Throwable e) {
            throw OutOfLine.unchecked(e);
        }
    }

    boolean watchOutOfLine(Progress.Condition awaited, boolean byStore) {
        return (byStore && spin(awaited, spins())) || watchLonger(awaited, byStore);
    }

    /** Returns how often to look before doing anything else. */
    public int spins() {
        return !yields.maySpin() ? 0 : busyWaits > 0 ? SPINS_BETWEEN_YIELDS : SPINS;
    }

    private static boolean spin(Progress.Condition awaited, int spins) {
        for (int left = spins; !awaited.holds(); left--) {
            if (left == 0) {
                return false;
            }
            Thread.onSpinWait();
        }
        return true;
    }

    private boolean watchLonger(Progress.Condition awaited, boolean byStore) {
        int busy = busyWaits;
        if (!byStore || busy > 0) {
            busyWaits = Math.max(busy - 1, 0);
            return help(awaited);
        }
        try {
            return quietThreads.incrementAndGet() <= MAX_QUIET_THREADS && watchQuietly(awaited);
        } finally {
            quietThreads.decrementAndGet();
        }
    }

    /** Yields and then dozes between looks. */
    private boolean watchQuietly(Progress.Condition awaited) {
        long startNs = System.nanoTime();
        long longestNs = Math.min(LONGEST_NS * yields.ranksPerCore, Progress.MIN_POLL_TIMEOUT_NS / 2);
        for (long waitedNs = 0; waitedNs < longestNs; waitedNs = System.nanoTime() - startNs) {
            if (busyWaits > 0) {
                return help(awaited);
            }
            if (waitedNs < YIELDING_NS && !yields.isCrowded(startNs + waitedNs)) {
                yields.giveWay();
            } else {
                LockSupport.parkNanos(DOZE_NS);
            }
            if (spin(awaited, Math.min(spins(), SPINS_BETWEEN_YIELDS))) {
                return true;
            }
            if (Thread.currentThread().isInterrupted()) {
                break;
            }
        }
        return false;
    }

    private boolean help(Progress.Condition awaited) {
        for (int busyTurns = 0, idle = 0; !awaited.holds(); ) {
            if (ProgressEngine.isAboutToSleep(idle) || busyTurns == MAX_BUSY_TURNS) {
                return false;
            }
            idle = engine.help(idle);
            busyTurns += idle == 0 ? 1 : 0;
        }
        return true;
    }
}
