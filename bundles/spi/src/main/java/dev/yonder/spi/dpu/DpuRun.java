package dev.yonder.spi.dpu;

import dev.yonder.dpu.DpuError;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/** One launch on one DPU or one rank. It outlives the job that booted it, and so an update of the driver. Thread-safe. */
@ProviderType
public interface DpuRun {
    /** Returns the rank. */
    int rank();

    /** Returns the DPUs. */
    List<Integer> dpus();

    /** Returns the state of a DPU's program. */
    Object program(int dpu);

    /** Says whether parallel transfers may come before it ends. */
    boolean allowsParallel();

    /** Says that a DPU has stopped in good order. Only a DPU's first ending counts. */
    void finish(int dpu);

    /** Says that a DPU has stopped with a fault. */
    void fail(int dpu, DpuError error, String detail);

    /** Says whether the set is being freed. A driver that can stop its DPUs looks now and then, and fails them. */
    boolean isCanceled();
}
