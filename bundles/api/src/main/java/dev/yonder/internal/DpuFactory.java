package dev.yonder.internal;

import dev.yonder.Yonder;
import dev.yonder.dpu.DpuSet;
import org.osgi.annotation.versioning.ProviderType;

/** Serves the static methods of {@link DpuSet}. */
@ProviderType
public interface DpuFactory {
    DpuSet allocate(Yonder yonder, int count, boolean wholeRanks, String profile);
}
