package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.dpu.ProgramImage;
import java.util.Optional;

/** A program that can run on the {@link Hardware}. Java kernels are the only kind. */
interface Program {
    /** Makes the program for an image, and checks that it fits the hardware. */
    static Program of(ProgramImage image, Hardware hardware) {
        return switch (image) {
            case ProgramImage.Kernel java -> KernelProgram.link(java.kernel(), hardware);
            case ProgramImage.Executable file ->
                throw new DpuException(
                        DpuError.ELF_INVALID_FILE,
                        file.isElf()
                                ? "the software device runs Java kernels; an UPMEM executable needs the backend dpu-upmem,"
                                        + " with UPMEM's SDK and backend=hw or backend=simulator in the profile"
                                : "the file is neither a jar of a kernel nor an executable");
        };
    }

    /** Restores a program from what {@link #state()} returned, in this version of the bundle or an earlier one. */
    static Program resume(Object state, Hardware hardware) {
        return KernelProgram.resume(state, hardware);
    }

    Object state();

    Optional<DpuSymbol> symbol(String name);

    /** Gives a DPU's memories their first contents. */
    void install(int dpu);

    Execution newExecution(int dpu, Execution.Supervisor supervisor);
}
