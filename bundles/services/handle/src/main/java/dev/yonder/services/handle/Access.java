package dev.yonder.services.handle;

import dev.yonder.Pieces;
import java.lang.foreign.MemorySegment;

/** The way to what serves a handle's requests. Offsets are bytes. Any thread but the role's holder. */
interface Access {
    /** Moves the whole buffer, as one share of the transfer. If it throws, it has started nothing. */
    void move(Transfer transfer, MemorySegment buffer, long offset);

    /** Moves pieces of the buffer, as shares of the transfer. If it throws, it has started nothing. */
    void move(Transfer transfer, MemorySegment buffer, Pieces pieces, long offset);
}
