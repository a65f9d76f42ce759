package dev.yonder.dpu;

import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A link to a ring of elements in the WRAM of each DPU of a group, through which host and program exchange data while
 * it runs. The link needs no closing, and serves until those DPUs get another program. Thread-safe.
 */
@ProviderType
public interface DpuFifo {
    /** {@return {@code TO_DPU} for an input FIFO, and {@code FROM_DPU} for an output FIFO} */
    Direction direction();

    /** {@return how many elements it holds at most} */
    int capacity();

    /** {@return the bytes of one element} */
    int elementSize();

    /**
     * Sets how a push waits for room before it fails with {@link DpuError#WRAM_FIFO_FULL}; at first 1,000 times 10
     * microseconds.
     *
     * @param retries how often to look again; 0 or more
     * @param pause the time between two looks; not negative
     */
    void setRetries(int retries, Duration pause);

    /**
     * {@return how many elements the last push that has run took from this DPU's output FIFO}
     *
     * @param dpu a DPU of the set that the FIFO was linked on
     * @throws YonderException {@code INVALID_ARGUMENT} for an input FIFO, or a DPU of another set
     */
    int size(Dpu dpu);

    /**
     * {@return those elements, oldest first, as slices of the buffer that they went to}
     *
     * @param dpu a DPU of the set that the FIFO was linked on
     * @param buffer the buffer that was prepared for that push
     * @throws YonderException {@code INVALID_ARGUMENT} as {@link #size} does, or if the buffer is too short
     */
    List<MemorySegment> elements(Dpu dpu, MemorySegment buffer);
}
