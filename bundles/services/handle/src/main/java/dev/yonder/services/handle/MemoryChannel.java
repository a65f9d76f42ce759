package dev.yonder.services.handle;

import dev.yonder.core.Lease;
import java.lang.foreign.MemorySegment;

/** A channel whose transfers are single operations on memory, so that it only has to flush its route. Thread-safe. */
final class MemoryChannel extends HandleChannel {
    private final MemoryAccess access;

    /** The access is this channel's alone. */
    MemoryChannel(Lease lease, RankHandle handle, MemoryAccess access) {
        super(lease, handle);
        this.access = access;
    }

    @Override
    void move(boolean isPut, MemorySegment buffer, long at) {
        access.region().move(isPut, buffer, null, at, null);
    }

    @Override
    void await(boolean onlyBuffers) {
        if (onlyBuffers) {
            access.target().flushLocal();
        } else {
            access.target().flush();
        }
    }
}
