package dev.yonder.window;

/** Which factory made a {@link Window}. */
public enum WindowKind {
    ALLOCATED,
    SHARED,
    OVER,
    DYNAMIC
}
