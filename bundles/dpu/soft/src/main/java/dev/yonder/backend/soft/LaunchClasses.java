package dev.yonder.backend.soft;

import dev.yonder.backend.soft.processor.Processor;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuStatistics;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.linux.FreeMemory;
import java.util.List;

/**
 * Loads all the classes that a launch may need before it starts. A launch can outlive this bundle, whose class loader then
 * finds no more of its own classes or of the API's. Each list is loaded once.
 */
final class LaunchClasses {
    private static boolean hasKernels;
    private static boolean hasExecutables;

    static {
        load(List.of(Hardware.class, MramMeter.class, FreeMemory.class));
        load(List.of(Direction.class, DpuError.class, DpuException.class, DpuMemory.class, DpuSymbol.class));
    }

    private LaunchClasses() {}

    static synchronized void loadForKernels() {
        if (!hasKernels) {
            load(List.of(KernelScheduler.class, KernelProgram.class, KernelExecution.class, KernelTasklet.class));
            load(List.of(
                    DpuKernel.Mutex.class,
                    DpuKernel.CountingSemaphore.class,
                    DpuKernel.Barrier.class,
                    DpuKernel.Fifo.class));
            hasKernels = true;
        }
    }

    static synchronized void loadForExecutables() {
        if (!hasExecutables) {
            load(List.of(
                    ExecutableScheduler.class,
                    ExecutableProgram.class,
                    ExecutableExecution.class,
                    DpuStatistics.class));
            load(Processor.classes());
            hasExecutables = true;
        }
    }

    private static void load(List<Class<?>> classes) {
        for (Class<?> host : classes) {
            Class<?>[] _ = host.getNestMembers();
        }
    }
}
