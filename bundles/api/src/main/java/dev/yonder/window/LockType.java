package dev.yonder.window;

/** An exclusive lock conflicts with every other lock on its target; a shared one only with exclusive ones. */
public enum LockType {
    SHARED,
    EXCLUSIVE
}
