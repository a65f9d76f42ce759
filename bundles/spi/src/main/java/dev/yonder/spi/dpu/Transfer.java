package dev.yonder.spi.dpu;

import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/**
 * A move between one range of the memory of some DPUs of a rank, and the host's buffers.
 *
 * @param kind the call that the program made
 * @param direction to the DPUs or from them
 * @param symbol where in each DPU's memory
 * @param offset bytes from the symbol's start
 * @param length the bytes for each DPU; 1 or more
 * @param rank the rank's index in the set
 * @param blocks for each DPU, the host's buffers for consecutive parts of the range. They belong to the program. Any
 *     thread may access them, and their arenas may close at any time. They add up to the length; in a scatter they may
 *     fall short, and the rest of the range is then zeroed on the way to the DPU
 * @param parallel whether the DPUs may be running
 * @param pinned whether the buffers are native and stay until the call returns, so that they may go to a library by
 *     address
 */
public record Transfer(
        Kind kind,
        Direction direction,
        DpuSymbol symbol,
        long offset,
        long length,
        int rank,
        Map<Integer, List<MemorySegment>> blocks,
        boolean parallel,
        boolean pinned) {
    /** The call that the program made. A copy or a broadcast has the same one buffer for one DPU or for the whole rank. */
    public enum Kind {
        /** {@code copyTo} or {@code copyFrom}. */
        COPY,
        /** {@code broadcast}. */
        BROADCAST,
        /** A {@code push} of prepared buffers. */
        PUSH,
        /** {@code scatterGather}. */
        SCATTER,
        /** One step of a push on a FIFO. */
        FIFO
    }

    /** {@return where the range starts in its memory} */
    public long address() {
        return symbol.address() + offset;
    }

    /**
     * Copies, in the transfer's direction, between a DPU's blocks and an image of the part of its range that starts so
     * far in.
     *
     * @param dpu its index in the set
     * @param start bytes from the start of the range
     * @param image copied or filled whole
     */
    public void copy(int dpu, long start, MemorySegment image) {
        long skip = start;
        long done = 0;
        for (MemorySegment block : blocks.getOrDefault(dpu, List.of())) {
            long count = Math.min(block.byteSize() - skip, image.byteSize() - done);
            if (count > 0 && direction == Direction.TO_DPU) {
                MemorySegment.copy(block, skip, image, done, count);
            } else if (count > 0) {
                MemorySegment.copy(image, done, block, skip, count);
            }
            done += Math.max(count, 0);
            skip = Math.max(skip - block.byteSize(), 0);
        }
        if (direction == Direction.TO_DPU && done < image.byteSize()) {
            image.asSlice(done).fill((byte) 0);
        }
    }
}
