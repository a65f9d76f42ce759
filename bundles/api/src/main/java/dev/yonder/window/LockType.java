package dev.yonder.window;

/** An exclusive lock conflicts with every other lock on its target; a shared one only with exclusive ones. */
public enum LockType {
    /** Any number of ranks and threads may hold it together. */
    SHARED,
    /** Its holder is the only one. */
    EXCLUSIVE
}
