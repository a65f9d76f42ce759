package dev.yonder.services.dpu;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.spi.dpu.DpuProfile;

/**
 * The entries of a profile that the service applies itself.
 *
 * @param scatterBlocks the most blocks of one DPU; 0 for as many as the set has DPUs
 */
record ProfileLimits(int queueSlots, boolean scatter, int scatterBlocks) {
    static final int MAX_QUEUE_SLOTS = 65_536;

    static ProfileLimits of(DpuProfile profile) {
        int queueSlots = (int) profile.number("nrJobsPerRank", 16, 1, MAX_QUEUE_SLOTS);
        boolean scatter = profile.flag("sgXferEnable");
        int scatterBlocks = (int) profile.number("sgXferMaxBlocksPerDpu", 0, 1, 1 << 23);
        if (scatterBlocks > 0 && !scatter) {
            throw new DpuException(DpuError.INVALID_PROFILE, "sgXferMaxBlocksPerDpu needs sgXferEnable=true");
        }
        return new ProfileLimits(queueSlots, scatter, scatterBlocks);
    }
}
