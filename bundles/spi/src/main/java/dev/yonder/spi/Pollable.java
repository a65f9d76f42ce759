package dev.yonder.spi;

import org.osgi.annotation.versioning.ConsumerType;

/**
 * An open backend that the core polls.
 *
 * <p>The caller of these methods holds the progress lock, so no call may block. It may be the progress thread or any
 * application thread. Only one thread calls at a time, and each call sees the effects of the one before, so an
 * implementation needs no lock of its own. Until the core has put a new backend into use, the thread that opened it may
 * also call it, without the progress lock.
 */
@ConsumerType
public interface Pollable extends AutoCloseable {
    /**
     * Checks for events, such as received bytes or finished requests. Called once in each progress cycle.
     *
     * @param thorough true after a sleep and now and then under load: make the checks that cost a system call then
     */
    default void poll(boolean thorough) {}

    /** {@return a descriptor, fixed until close, that an event makes readable while it is armed; or -1} */
    default int descriptor() {
        return -1;
    }

    /**
     * Called before the core sleeps. The backend arranges to signal its next event, through the descriptor or {@link
     * BackendContext#wake()}, and then checks for events once more.
     *
     * @return false if an event is pending already or it cannot signal; the core then polls again within a millisecond
     */
    default boolean arm() {
        return false;
    }

    /** Called when the core polls again, so the backend can stop signalling. */
    default void disarm() {}

    /** Releases everything. Nothing is called afterwards. */
    @Override
    void close();
}
