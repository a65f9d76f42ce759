package dev.yonder.dpu;

import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A link to a ring of elements in the WRAM of each DPU of a group, through which host and program talk while it runs. The link
 * needs no closing, and serves until those DPUs get another program. Thread-safe.
 */
@ProviderType
public interface DpuFifo {
    /** Returns {@code TO_DPU} for an input FIFO, and {@code FROM_DPU} for an output FIFO. */
    Direction direction();

    /** Returns how many elements it holds at most. */
    int capacity();

    /** Returns the bytes of one element. */
    int elementSize();

    /** Sets how a push waits for room before it fails with {@link DpuError#WRAM_FIFO_FULL}; at first 1,000 times 10 microseconds. */
    void setRetries(int retries, Duration pause);

    /** Returns how many elements the last push that has run took from this DPU's output FIFO. */
    int size(Dpu dpu);

    /** Returns those elements, oldest first, as slices of the buffer that they went to. */
    List<MemorySegment> elements(Dpu dpu, MemorySegment buffer);
}
