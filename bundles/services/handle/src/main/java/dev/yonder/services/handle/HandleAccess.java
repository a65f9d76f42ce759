package dev.yonder.services.handle;

import dev.yonder.Pieces;
import java.lang.foreign.MemorySegment;

/**
 * Sends a handle's requests to its memory or functions. Offsets are in bytes. Callers do not hold the progress lock.
 */
interface HandleAccess {
    /** Moves the whole buffer, as one part of the transfer. If it throws, it has started nothing. */
    void move(Transfer transfer, MemorySegment buffer, long offset);

    /** Moves pieces of the buffer, as parts of the transfer. If it throws, it has started nothing. */
    void move(Transfer transfer, MemorySegment buffer, Pieces pieces, long offset);
}
