package dev.yonder.dpu;

import org.osgi.annotation.versioning.ProviderType;

/** Up to 64 DPUs that share one queue of jobs. It has nothing to do with the ranks of a job. */
@ProviderType
public interface DpuRank extends DpuGroup {
    /** {@return its place among the ranks of its set} */
    int index();
}
