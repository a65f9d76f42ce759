package dev.yonder.services.handle;

import dev.yonder.Pieces;
import dev.yonder.core.Completion;
import dev.yonder.core.Target;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Sends a handle's requests to its memory, file or functions. Offsets are in bytes. Callers do not hold the progress lock. */
interface HandleAccess {
    /** Returns the route to the owner. */
    Target target();

    /** Moves the buffer, or pieces of it, as parts of the transfer. If it throws, it has started nothing. */
    void move(Transfer transfer, MemorySegment buffer, @Nullable Pieces pieces, long offset);

    /** As the other, as a transfer of its own. */
    default void move(
            boolean isPut, MemorySegment buffer, @Nullable Pieces pieces, long offset, Completion completion) {
        Transfer.run(isPut, completion, transfer -> move(transfer, buffer, pieces, offset));
    }
}
