package dev.yonder.core.origin;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.MeshMemory;
import dev.yonder.core.memory.RegisteredBlock;
import org.jspecify.annotations.Nullable;

/** An origin's view of a region whose atomics are all applied by its owner's RDMA adapter. Thread-safe. */
public final class NicRegion {
    private final MeshMemory memory;
    private final long domain;
    private @Nullable RegisteredBlock mapping;
    private volatile boolean mappingTried;

    NicRegion(MeshMemory memory, long domain) {
        this.memory = memory;
        this.domain = domain;
    }

    static YonderException refusal(String what, String label) {
        return new YonderException(
                ErrorCode.UNSUPPORTED,
                label + " uses NIC atomics, which are only 64-bit fetchAndAdd and compareAndSwap, and not " + what);
    }

    /** Registers a neighbour's mapped region here, once, so that this rank's adapter can serve if it is also the owner's. */
    @Nullable
    RegisteredBlock blockOf(MappedRegion mapped) {
        if (!mappingTried) {
            register(mapped);
        }
        return mapping;
    }

    private synchronized void register(MappedRegion mapped) {
        if (!mappingTried) {
            mapping = memory.registerMapping(mapped.memory(), domain);
            mappingTried = true;
        }
    }
}
