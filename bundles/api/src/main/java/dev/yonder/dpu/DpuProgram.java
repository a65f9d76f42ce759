package dev.yonder.dpu;

import org.osgi.annotation.versioning.ProviderType;

/** What one load put on some DPUs. */
@ProviderType
public interface DpuProgram {
    /**
     * {@return a symbol that the host may reach} Throws {@link DpuError#NO_PROGRAM_LOADED} once no DPU has the program.
     *
     * @param name the symbol's name in the program, or {@link DpuSymbol#MRAM_HEAP}
     * @throws DpuException {@code UNKNOWN_SYMBOL} if there is none
     */
    DpuSymbol symbol(String name);
}
