package dev.yonder.dpu;

import dev.yonder.Request;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** One DPU. */
@ProviderType
public interface Dpu extends DpuGroup {
    /** Returns its place among the DPUs of its set. */
    int index();

    /** Returns the rank that it is part of. */
    DpuRank rank();

    /** Fills the destination from a symbol, starting at the offset. */
    void copyFrom(DpuSymbol symbol, long offset, MemorySegment destination);

    /** As {@link #copyFrom(DpuSymbol, long, MemorySegment)}, by name. */
    default void copyFrom(String symbol, long offset, MemorySegment destination) {
        copyFrom(symbol(symbol), offset, destination);
    }

    /** Queues a {@link #copyFrom(DpuSymbol, long, MemorySegment)}. */
    Request<Void> copyFromAsync(DpuSymbol symbol, long offset, MemorySegment destination);

    /** As {@link #copyFromAsync(DpuSymbol, long, MemorySegment)}, by name. */
    default Request<Void> copyFromAsync(String symbol, long offset, MemorySegment destination) {
        return copyFromAsync(symbol(symbol), offset, destination);
    }

    /** Waits for the rank's earlier jobs, and returns what the last launch printed. */
    String log();

    /** Returns why the last launch that has ended failed on this DPU, or nothing if it did not. Never waits. */
    Optional<DpuException> fault();
}
