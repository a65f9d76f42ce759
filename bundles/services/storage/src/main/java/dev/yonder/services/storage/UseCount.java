package dev.yonder.services.storage;

import dev.yonder.core.Progress;
import java.util.concurrent.atomic.AtomicInteger;

/** Counts the entries and calls that use a file or buffer, so that closing can wait for them. Thread-safe. */
final class UseCount {
    private static final int CLOSED = Integer.MIN_VALUE;

    private static final Progress.Blocker ENTRIES = new Progress.Blocker("entries on confined memory", "storage");

    private final Progress engine;
    /** The count, and the sign bit once closing has begun. */
    private final AtomicInteger state = new AtomicInteger();

    UseCount(Progress engine) {
        this.engine = engine;
    }

    /** Adds a user, unless closing has begun. */
    boolean enter() {
        if (state.incrementAndGet() > 0) {
            return true;
        }
        leave();
        return false;
    }

    void leave() {
        if (state.decrementAndGet() == CLOSED) {
            engine.signal();
        }
    }

    boolean isClosed() {
        return state.get() < 0;
    }

    /** Refuses new users. */
    void close() {
        state.updateAndGet(now -> now | CLOSED);
    }

    /** Says whether closing has begun, and no user is left. */
    boolean isDrained() {
        return state.get() == CLOSED;
    }

    /** Refuses new users, and waits for the others. It ignores interrupts. */
    void closeAndAwait() {
        close();
        engine.await(this::isDrained, Progress.FOREVER, false, ENTRIES);
    }
}
