package dev.yonder.core.route;

import dev.yonder.YonderException;

/** Receives the messages sent to one id. */
public interface Port {
    /** Ids of the core's own ports. Others come from {@code Roster.newId()}. */
    long REPLY = 1;

    long REFUSAL = 2;
    long FAILED = 3;
    long LEAVING = 4;
    long SURVIVORS = 5;
    long BROKEN = 6;
    long ENTERED = 7;
    long PROBE = 8;
    long MAILBOX = 9;

    /** The first of the ids that a service may fix, in a job that is its alone. */
    long FIRST_FIXED = 64;

    /**
     * Under the role, so it neither blocks nor runs user code. One source's messages come in order, after its earlier
     * operations. A {@link YonderException} goes back to the sender.
     *
     * @param source a world rank
     * @param tag the sender's; for a call, what {@link Messenger#reply} needs
     * @param body the receiver's to keep, but not to change
     */
    void receive(int source, long tag, byte[] body);

    /** Says whether a message is usually answered before the next turn, so that its acknowledgement can wait for that. */
    default boolean answersAtOnce() {
        return false;
    }
}
