package dev.yonder.core;

import dev.yonder.counters.Counters;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * A member's progress engine. The thread that holds the <i>progress lock</i> runs progress cycles, and owns all state that
 * the lock guards. It must not block or run a program's code. Waiting threads take the lock one cycle at a time; when there
 * are none, the progress thread does.
 */
public interface Progress {
    /** A timeout that never expires. */
    long FOREVER = Long.MAX_VALUE;

    /** From {@link #help}: stop polling, and call {@link #await}. */
    int PARK = -1;

    /** {@link #poll} checks no timeout, so a wait that has less time left than this must not call it. */
    long MIN_POLL_TIMEOUT_NS = 100_000_000;

    /** Work for every progress cycle. The caller holds the progress lock, and no method blocks. */
    interface Task {
        /**
         * Does what can be done now, and returns how much that was.
         *
         * @param thorough whether to make the checks that cost a system call
         */
        default int work(boolean thorough) {
            return 0;
        }

        /** Arms the doorbells and checks for work again. Returns false if the progress thread must not sleep. */
        default boolean arm() {
            return true;
        }

        default void disarm() {}

        /** Takes the time since the last tick, without any in which this process was stopped. */
        default void tick(long elapsedNs) {}
    }

    /** A word in mapped memory that a thread waits for. Only that thread tests it. */
    interface Condition {
        boolean holds();
    }

    /**
     * What a thread waits for, as operators see it.
     *
     * @param ranks the world ranks that it waits for, if they are known
     * @param needsPeersCall whether only a call of another rank's program ends it, so that a stopping bundle gives it up
     */
    record Blocker(String call, String place, List<Integer> ranks, boolean needsPeersCall) {
        /** For a wait that needs no other rank's program. */
        public Blocker(String call, String place) {
            this(call, place, List.of(), false);
        }
    }

    /** How many cycles with work a wait runs before it counts as long. Other traffic can keep a long wait from ever parking. */
    int BUSY_CYCLES = 256;

    /** Returns the member's counters. */
    Counters counters();

    void add(Task task);

    /** Never from inside a task. */
    void remove(Task task);

    /** Runs an action on the calling thread, which holds the progress lock meanwhile. It may hold it already. */
    <T> T call(Supplier<T> action);

    /** As {@link #call}, with no result. */
    void run(Runnable action);

    boolean holdsLock();

    /** Runs one progress cycle, unless another thread holds the lock. Returns how much work was done. */
    int progress();

    /** Caller holds the progress lock. Asks for the next tick within a few milliseconds. */
    void tickSoon();

    /** Wakes the parked threads whose wait is over. Call it after a change that was made without the lock. */
    void signal();

    /**
     * Makes progress until a condition holds, and parks when there is nothing to do. Returns false after the timeout.
     *
     * @param done tested on any thread; it must be cheap, change nothing and never throw
     */
    boolean await(BooleanSupplier done, long timeoutNs, boolean interruptible);

    /** As {@link #await(BooleanSupplier, long, boolean)}, and shows the wait to operators once it has lasted. */
    boolean await(BooleanSupplier done, long timeoutNs, boolean interruptible, Blocker blocker);

    /** Waits with no timeout, and keeps an interrupt for later. */
    void await(BooleanSupplier done);

    /**
     * One step of a wait that allocates nothing: a progress cycle, and then a spin, a yield or a short sleep if that found no
     * work. The caller tests its condition between steps.
     *
     * @param idle 0 at first, and then the last result
     * @return the next count, or {@link #PARK}
     */
    int help(int idle);

    /**
     * Polls a condition for some milliseconds at most, and returns whether it holds. A store to mapped memory wakes no thread,
     * so a wait for one starts with this.
     *
     * @param byStore whether a store is likely to end the wait, and not a frame that this thread has to read
     */
    boolean poll(Condition condition, boolean byStore);

    /** Returns how often a waiter should test a word before it does anything else. */
    int spins();

    /**
     * Pauses a loop that waits for another thread of this JVM to leave a short section. Such a loop must not only yield, since
     * virtual threads could then keep every carrier from that thread.
     *
     * @param pauses the number of earlier pauses in this wait
     */
    void pause(int pauses);
}
