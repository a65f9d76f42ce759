package dev.yonder.dpu;

import org.osgi.annotation.versioning.ProviderType;

/** What one load put on some DPUs. */
@ProviderType
public interface DpuProgram {
    /** Returns a symbol that the host may reach. Throws {@link DpuError#NO_PROGRAM_LOADED} once no DPU has the program. */
    DpuSymbol symbol(String name);
}
