package dev.yonder.spi.dpu;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuStatistics;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * One launch on one DPU or one rank. It outlives the job that booted it, and so an update of the driver. Any thread may
 * call it, and need not hold the progress lock.
 */
@ProviderType
public interface DpuRun {
    /** {@return the rank} */
    int rank();

    /** {@return the DPUs} */
    List<Integer> dpus();

    /**
     * {@return the state of a DPU's program}
     *
     * @param dpu its index in the set
     */
    Object program(int dpu);

    /** {@return whether parallel transfers may come before it ends} */
    boolean allowsParallel();

    /**
     * Says what the launch took on a DPU. A driver that knows calls this just before it reports the DPU's stop.
     *
     * @param dpu its index in the set
     * @param statistics its totals
     */
    void count(int dpu, DpuStatistics statistics);

    /**
     * Reports that a DPU has stopped normally. Only the first report for each DPU counts.
     *
     * @param dpu its index in the set
     */
    void finish(int dpu);

    /**
     * Reports that a DPU has stopped with a fault.
     *
     * @param dpu its index in the set
     * @param error UPMEM's code
     * @param detail the cause, in words
     */
    void fail(int dpu, DpuError error, String detail);

    /**
     * {@return whether the set is being freed} A driver that can stop its DPUs checks this periodically, and then stops
     * and fails them.
     */
    boolean isCanceled();
}
