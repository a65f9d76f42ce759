package dev.yonder.core.progress;

import dev.yonder.core.Progress;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Polls a word in mapped memory for a bounded time. A store wakes no thread, so a wait for one polls first and parks only
 * afterwards. Thread-safe.
 *
 * <p>While no frames arrive, it runs no progress cycles, and polls for longer than a time slice of the other rank. A program's
 * first second has many such waits, and the code for cycles and wake-ups would double what the JIT must compile.
 */
public final class MemoryPoller {

    private static final int SPINS = 512;
    private static final int SPINS_BETWEEN_YIELDS = 64;
    private static final long YIELDING_NS = 1_000_000;
    private static final long SLEEP_NS = 20_000;
    private static final long LONGEST_NS = 8_000_000;
    private static final int MAX_QUIET_THREADS = 4;
    private static final int WAITS_AFTER_TRAFFIC = 16;

    /** Other traffic keeps a waiter from ever being idle, and it must still get to its checks. */
    private static final int MAX_BUSY_CYCLES = 200;

    private final ProgressEngine engine;
    private final IdleStrategy idleStrategy;
    private final AtomicInteger quietThreads = new AtomicInteger();
    private final MethodHandle poll = OutOfLine.find(
            MethodHandles.lookup(), "pollOutOfLine", boolean.class, Progress.Condition.class, boolean.class);

    /** How many more waits run progress cycles from their start. A race only changes that number. */
    private int busyWaits;

    MemoryPoller(ProgressEngine engine, IdleStrategy idleStrategy) {
        this.engine = engine;
        this.idleStrategy = idleStrategy;
    }

    /** Says that a cycle has moved frames, so that more are likely to need one. */
    public void noteTraffic() {
        busyWaits = WAITS_AFTER_TRAFFIC;
    }

    /** As {@link Progress#poll}. */
    public boolean poll(Progress.Condition awaited, boolean byStore) {
        try {
            return (boolean) poll.invokeExact(this, awaited, byStore);
        } catch (Throwable e) {
            throw OutOfLine.unchecked(e);
        }
    }

    boolean pollOutOfLine(Progress.Condition awaited, boolean byStore) {
        return (byStore && spin(awaited, spins())) || pollLonger(awaited, byStore);
    }

    /** As {@link Progress#spins}. */
    public int spins() {
        return !idleStrategy.maySpin() ? 0 : busyWaits > 0 ? SPINS_BETWEEN_YIELDS : SPINS;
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

    private boolean pollLonger(Progress.Condition awaited, boolean byStore) {
        int busy = busyWaits;
        if (!byStore || busy > 0) {
            busyWaits = Math.max(busy - 1, 0);
            return help(awaited);
        }
        try {
            return quietThreads.incrementAndGet() <= MAX_QUIET_THREADS && pollQuietly(awaited);
        } finally {
            quietThreads.decrementAndGet();
        }
    }

    /** Runs no progress cycle: yields between tests, and later sleeps briefly. */
    private boolean pollQuietly(Progress.Condition awaited) {
        long startNs = System.nanoTime();
        long longestNs = Math.min(LONGEST_NS * idleStrategy.ranksPerCore, Progress.MIN_POLL_TIMEOUT_NS / 2);
        for (long waitedNs = 0; waitedNs < longestNs; waitedNs = System.nanoTime() - startNs) {
            if (busyWaits > 0) {
                return help(awaited);
            }
            if (waitedNs < YIELDING_NS && !idleStrategy.isOversubscribed(startNs + waitedNs)) {
                idleStrategy.idle();
            } else {
                LockSupport.parkNanos(SLEEP_NS);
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
        for (int busyCycles = 0, idle = 0; !awaited.holds(); ) {
            if (ProgressEngine.isAboutToSleep(idle) || busyCycles == MAX_BUSY_CYCLES) {
                return false;
            }
            idle = engine.help(idle);
            busyCycles += idle == 0 ? 1 : 0;
        }
        return true;
    }
}
