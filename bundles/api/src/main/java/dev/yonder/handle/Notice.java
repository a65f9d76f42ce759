package dev.yonder.handle;

import dev.yonder.Peer;

/**
 * Tells a registration's owner of one successful request of a view from {@link Handle#withNotice}. A put's data is visible, and a
 * get's data has arrived, before the owner can take it.
 *
 * @param origin the member that made the request
 * @param value the view's value
 * @param offset the request's offset, in bytes
 * @param length how many bytes it covered from there; for {@link dev.yonder.Pieces}, how far they reach
 */
public record Notice(Peer origin, long value, long offset, long length) {}
