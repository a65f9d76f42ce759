package dev.yonder.services.window;

import dev.yonder.core.progress.Engine;

/** The first part of a wait for a word in mapped memory. It ends before the thread would sleep, since a store wakes nobody. */
abstract class Watch {
    /** A watch checks no timeout, so a wait with a shorter one than this does not watch. */
    static final long SHORT_TIMEOUT_NS = 50_000_000;

    /** Less than the count at which {@link Engine#help} starts to nap. */
    private static final int MAX_IDLE = 500;
    /** Other traffic keeps the idle count low, and the waiter must still get to its checks. */
    private static final int MAX_BUSY_TURNS = 200;

    abstract boolean hasCome();

    /**
     * Spins, and then helps with progress, for as long as the engine would stay awake. Returns whether it has come.
     *
     * @param byStore whether it is likely to come by a store, and not in a message that this thread has to read
     */
    final boolean watch(Engine engine, boolean byStore) {
        for (int spins = byStore ? engine.spinsBeforeHelp() : 0; spins > 0; spins--) {
            if (hasCome()) {
                return true;
            }
            Thread.onSpinWait();
        }
        return help(engine);
    }

    private boolean help(Engine engine) {
        for (int busyTurns = 0, idle = 0; !hasCome(); busyTurns += idle == 0 ? 1 : 0) {
            if (idle == Engine.PARK || idle >= MAX_IDLE || busyTurns == MAX_BUSY_TURNS) {
                return false;
            }
            idle = engine.help(idle);
        }
        return true;
    }
}
