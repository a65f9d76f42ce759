package dev.yonder.window;

/**
 * Says that a {@link Window#putAndNotify} is visible here.
 *
 * @param origin the window rank that put
 * @param offset where the bytes start
 * @param length how many there are
 * @param tag what the origin gave
 */
public record Notification(int origin, long offset, long length, long tag) {}
