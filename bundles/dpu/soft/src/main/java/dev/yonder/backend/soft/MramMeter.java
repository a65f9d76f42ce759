package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.linux.FreeMemory;
import java.io.IOException;
import java.util.BitSet;
import java.util.function.LongConsumer;

/**
 * Checks that the machine has memory for the MRAM that one launch of a DPU writes. It takes the address of each write, and
 * throws {@link DpuError#ALLOCATION} if there is none. The running DPU's thread owns it.
 */
final class MramMeter implements LongConsumer {
    private static final int CHUNK_BYTES = 64 << 10;

    private final BitSet checked = new BitSet();
    private final long writtenByHost;

    /** Takes how far the host has written, which it has checked itself. */
    MramMeter(long writtenByHost) {
        this.writtenByHost = writtenByHost;
    }

    @Override
    public void accept(long address) {
        int chunk = (int) (address / CHUNK_BYTES);
        if (address >= writtenByHost && !checked.get(chunk)) {
            try {
                FreeMemory.require(CHUNK_BYTES);
            } catch (IOException e) {
                throw new DpuException(DpuError.ALLOCATION, "the software device's MRAM is full: " + e.getMessage());
            }
            checked.set(chunk);
        }
    }
}
