package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.spi.dpu.DpuProfile;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** The machine that a profile describes. */
record MachineSpec(
        String chip,
        int rankSize,
        boolean dispatchOnAllRanks,
        long mramBytes,
        long wramBytes,
        long iramBytes,
        int tasklets,
        int atomicBits,
        long timeoutNs) {
    /** A fully populated server. */
    static final int RANKS = 40;

    static final long MAX_WRAM = 64 << 10;
    static final String V1A = "v1A";

    private static final long MAX_MRAM = 64 << 20;
    private static final int V1A_ID = 0x2;
    private static final int V1B_ID = 0x42;
    private static final int CONTROL_INTERFACES = 8;
    /** The last five are read by the DPU service, or have no effect here. */
    private static final List<String> KEYS = List.of(
            "chipId",
            "dispatchOnAllRanks",
            "launchTimeoutMs",
            "mramSize",
            "nrDpusPerCi",
            "wramSize",
            "disableSafeChecks",
            "nrJobsPerRank",
            "nrThreadsPerRank",
            "sgXferEnable",
            "sgXferMaxBlocksPerDpu");

    static MachineSpec of(DpuProfile profile) {
        for (String key : profile.keys()) {
            if (!KEYS.contains(key)) {
                throw new DpuException(
                        DpuError.INVALID_PROFILE, "the software device has no key '" + key + "'; it has " + KEYS);
            }
        }
        long chip = profile.number("chipId", V1A_ID, 0, 0xff);
        if (chip != V1A_ID && chip != V1B_ID) {
            throw profile.refusal("chipId", "0x2 for v1A or 0x42 for v1B");
        }
        boolean v1a = chip == V1A_ID;
        long timeoutMs = profile.number("launchTimeoutMs", 60_000, 0, Integer.MAX_VALUE);
        return new MachineSpec(
                v1a ? V1A : "v1B",
                CONTROL_INTERFACES * (int) profile.number("nrDpusPerCi", 8, 1, 8),
                profile.flag("dispatchOnAllRanks"),
                size(profile, "mramSize", MAX_MRAM),
                size(profile, "wramSize", v1a ? MAX_WRAM : 63_488),
                8L * (v1a ? 4096 : 3968),
                v1a ? 24 : 16,
                v1a ? 256 : 64,
                timeoutMs == 0 ? Long.MAX_VALUE : TimeUnit.MILLISECONDS.toNanos(timeoutMs));
    }

    private static long size(DpuProfile profile, String key, long max) {
        long bytes = profile.number(key, max, 8, max);
        if (bytes % 8 != 0) {
            throw profile.refusal(key, "a multiple of 8");
        }
        return bytes;
    }

    /** Returns how many DPUs each rank of a new set gets. */
    List<Integer> rankSizes(int count, boolean wholeRanks, int freeRanks) {
        long dpus = count == DpuSet.ALL ? (long) freeRanks * rankSize : wholeRanks ? (long) count * rankSize : count;
        if (dpus == 0 || dpus > (long) freeRanks * rankSize) {
            String asked = (count == DpuSet.ALL ? "all" : count) + (wholeRanks ? " ranks" : " DPUs");
            throw new DpuException(
                    DpuError.ALLOCATION,
                    "%s were asked for, and the software device has %d free ranks of %d DPUs"
                            .formatted(asked, freeRanks, rankSize));
        }
        if (dispatchOnAllRanks && !wholeRanks) {
            int ranks = (int) Math.min(freeRanks, dpus);
            return IntStream.range(0, ranks)
                    .mapToObj(rank -> (int) Math.ceilDiv(dpus - rank, ranks))
                    .toList();
        }
        return IntStream.range(0, (int) Math.ceilDiv(dpus, rankSize))
                .mapToObj(rank -> (int) Math.min(rankSize, dpus - (long) rank * rankSize))
                .toList();
    }
}
