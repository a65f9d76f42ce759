package dev.yonder.spi.dpu;

import dev.yonder.dpu.DpuError;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/** One launch on one DPU or one rank. It outlives the job that booted it, and so an update of the driver. Thread-safe. */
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
     * Says that a DPU has stopped in good order. Only a DPU's first ending counts.
     *
     * @param dpu its index in the set
     */
    void finish(int dpu);

    /**
     * Says that a DPU has stopped with a fault.
     *
     * @param dpu its index in the set
     * @param error UPMEM's code
     * @param detail the cause, in words
     */
    void fail(int dpu, DpuError error, String detail);

    /** {@return whether the set is being freed} A driver that can stop its DPUs looks now and then, and fails them. */
    boolean isCanceled();
}
