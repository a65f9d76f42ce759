package dev.yonder.dpu;

import dev.yonder.Request;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** One DPU. */
@ProviderType
public interface Dpu extends DpuGroup {
    /** {@return its place among the DPUs of its set} */
    int index();

    /** {@return the rank that it is part of} */
    DpuRank rank();

    /**
     * Fills the destination from a symbol, starting at the offset.
     *
     * @param symbol where in the DPU's memory
     * @param offset bytes from the symbol's start
     * @param destination filled whole
     */
    void copyFrom(DpuSymbol symbol, long offset, MemorySegment destination);

    /**
     * As {@link #copyFrom(DpuSymbol, long, MemorySegment)}, by name.
     *
     * @param symbol where in the DPU's memory
     * @param offset bytes from the symbol's start
     * @param destination filled whole
     */
    default void copyFrom(String symbol, long offset, MemorySegment destination) {
        copyFrom(symbol(symbol), offset, destination);
    }

    /**
     * Queues a {@link #copyFrom(DpuSymbol, long, MemorySegment)}.
     *
     * @param symbol where in the DPU's memory
     * @param offset bytes from the symbol's start
     * @param destination filled whole
     * @return the request, which ends when the destination is filled
     */
    Request<Void> copyFromAsync(DpuSymbol symbol, long offset, MemorySegment destination);

    /**
     * As {@link #copyFromAsync(DpuSymbol, long, MemorySegment)}, by name.
     *
     * @param symbol where in the DPU's memory
     * @param offset bytes from the symbol's start
     * @param destination filled whole
     * @return the request, which ends when the destination is filled
     */
    default Request<Void> copyFromAsync(String symbol, long offset, MemorySegment destination) {
        return copyFromAsync(symbol(symbol), offset, destination);
    }

    /**
     * {@return what the last launch printed} Waits for the rank's earlier jobs first.
     *
     * @throws DpuException {@code LOG_CONTEXT_MISSING} for an executable that does not use {@code printf}
     */
    String log();

    /** {@return why the last launch that has ended failed on this DPU, or nothing if it did not} Never waits. */
    Optional<DpuException> fault();

    /**
     * {@return what the last launch that has ended took on this DPU} Only the software device reports that, and only for
     * executables. Never waits.
     */
    Optional<DpuStatistics> statistics();
}
