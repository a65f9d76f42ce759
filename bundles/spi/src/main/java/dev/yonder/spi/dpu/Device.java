package dev.yonder.spi.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.dpu.DpuMemory;
import java.util.List;
import java.util.Map;

/**
 * The DPUs of one set, as their driver describes them.
 *
 * @param rankSizes how many DPUs each rank has
 * @param memorySizes the bytes of each memory of a DPU
 * @param state what the driver must remember, as described for {@link DpuDriver}
 * @param resources closed in place of {@link DpuDriver#free} if the driver is gone; they must not be of the driver's
 *     own classes
 */
public record Device(
        List<Integer> rankSizes, Map<DpuMemory, Long> memorySizes, Object state, List<AutoCloseable> resources) {
    /**
     * {@return the index of the first DPU of a rank}
     *
     * @param rank a rank's index in the set
     */
    public int firstDpu(int rank) {
        int first = 0;
        for (int earlier = 0; earlier < rank; earlier++) {
            first += rankSizes.get(earlier);
        }
        return first;
    }

    /**
     * {@return the rank of a DPU}
     *
     * @param dpu a DPU's index in the set
     */
    public int rankOf(int dpu) {
        int rank = 0;
        for (int end = rankSizes.getFirst(); end <= dpu; end += rankSizes.get(rank)) {
            rank++;
        }
        return rank;
    }

    /** Closes the resources. */
    public void closeResources() {
        try {
            for (AutoCloseable resource : resources) {
                resource.close();
            }
        } catch (Exception e) {
            throw new YonderException(ErrorCode.DEVICE_FAILED, "cannot free the DPUs: " + e);
        }
    }

    /**
     * {@return the bytes of one memory of a DPU}
     *
     * @param memory which of them
     */
    public long sizeOf(DpuMemory memory) {
        return memorySizes.getOrDefault(memory, 0L);
    }
}
