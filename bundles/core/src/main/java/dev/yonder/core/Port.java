package dev.yonder.core;

/** Receives the messages that peers send to one id. */
public interface Port {
    /** The first id that a service may fix in a mesh of its own. In a job's mesh, ids come from {@link Mesh.Members#newId()}. */
    long FIRST_FIXED = 64;

    /**
     * Caller holds the progress lock. One source's messages come in order, after its earlier operations. A
     * {@code YonderException} goes back to the sender.
     *
     * @param tag the sender's; for a call, what {@link Target#reply} needs
     * @param body the receiver may keep it, but not change it
     */
    void receive(Target source, long tag, byte[] body);

    /** Says whether a message is usually answered before the next progress cycle, so that its acknowledgement can wait. */
    default boolean answersAtOnce() {
        return false;
    }
}
