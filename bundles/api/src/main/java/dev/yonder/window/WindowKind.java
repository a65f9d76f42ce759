package dev.yonder.window;

/** Which factory made a {@link Window}. */
public enum WindowKind {
    /** {@link Window#allocate} or {@link Window#allocateWithNicAtomics}. */
    ALLOCATED,
    /** {@link Window#shared}. */
    SHARED,
    /** {@link Window#over}. */
    OVER,
    /** {@link Window#dynamic}. */
    DYNAMIC
}
