package dev.yonder.spi;

import org.osgi.annotation.versioning.ConsumerType;

/**
 * An open backend, as progress sees it. One thread at a time makes these calls, though not always the same one, and each
 * call sees what the one before did. No call may block.
 */
@ConsumerType
public interface Pollable extends AutoCloseable {
    /**
     * Looks for news, once in each turn of progress.
     *
     * @param thorough true after a sleep and now and then under load: the time for checks that cost a system call
     */
    default void poll(boolean thorough) {}

    /** {@return a descriptor, fixed until close, that is readable when there is news while armed; or -1} */
    default int descriptor() {
        return -1;
    }

    /**
     * Asks to have the next news signalled, through the descriptor or {@link BackendContext#wake()}, and then looks again.
     *
     * @return false if there is news already or it cannot signal; the core then polls again within a millisecond
     */
    default boolean arm() {
        return false;
    }

    /** Says that the core is polling again, so signals can stop. */
    default void disarm() {}

    /** Releases everything. Nothing is called afterwards. */
    @Override
    void close();
}
