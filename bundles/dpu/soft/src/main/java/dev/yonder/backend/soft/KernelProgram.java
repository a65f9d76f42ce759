package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** A Java kernel, laid out in the memories of a DPU: its variables, a stack for each tasklet, and the heap. */
record KernelProgram(DpuKernel kernel, DpuKernel.Layout layout, Hardware hardware) {
    // The header of a FIFO, as UPMEM's runtime has it.
    static final long FIFO_READ_COUNT = 0;
    static final long FIFO_WRITE_COUNT = 8;
    private static final long FIFO_DATA = 16;
    private static final long FIFO_CAPACITY_LOG2 = 24;
    private static final long FIFO_ELEMENT_SIZE = 28;

    /** Java's locals are not in WRAM. This is reserved so that a kernel that fits here also fits a real DPU. */
    private static final long STACK_BYTES = 1024;

    /** Makes the program for a kernel, and checks that it fits the hardware. */
    static KernelProgram link(DpuKernel kernel, Hardware hardware) {
        KernelProgram program = new KernelProgram(kernel, kernel.layout(), hardware);
        DpuKernel.Layout layout = program.layout;
        requireFit(DpuError.TOO_MANY_TASKLETS, layout.tasklets(), hardware.tasklets, "tasklets");
        long wramBytes = hardware.sizeOf(DpuMemory.WRAM);
        long needed = program.heapStart();
        requireFit(DpuError.INVALID_WRAM_ACCESS, needed, wramBytes, "bytes of WRAM for its variables and stacks");
        requireFit(DpuError.INVALID_MRAM_ACCESS, layout.mramBytes(), hardware.sizeOf(DpuMemory.MRAM), "bytes of MRAM");
        long bits = (long) layout.mutexes() + layout.barriers();
        requireFit(
                DpuError.ELF_INVALID_FILE,
                bits,
                hardware.atomicBits,
                "atomic bits for its mutexes, semaphores and barriers");
        return program;
    }

    private static void requireFit(DpuError error, long needed, long present, String what) {
        if (needed > present) {
            throw new DpuException(error, "the kernel needs " + needed + " " + what + ", and a DPU has " + present);
        }
    }

    /** Restores a program from what {@link #state()} returned, in this version of the bundle or an earlier one. */
    static KernelProgram resume(Object state, Hardware hardware) {
        List<?> parts = (List<?>) state;
        return new KernelProgram((DpuKernel) parts.get(0), (DpuKernel.Layout) parts.get(1), hardware);
    }

    Object state() {
        return List.of(kernel, layout);
    }

    long heapStart() {
        return layout.wramBytes() + layout.tasklets() * STACK_BYTES;
    }

    DpuSymbol mramHeap() {
        long free = hardware.sizeOf(DpuMemory.MRAM) - layout.mramBytes();
        return new DpuSymbol(DpuSymbol.MRAM_HEAP, DpuMemory.MRAM, layout.mramBytes(), free);
    }

    Optional<DpuSymbol> symbol(String name) {
        return Optional.ofNullable(
                name.equals(DpuSymbol.MRAM_HEAP) ? mramHeap() : layout.symbols().get(name));
    }

    /** Gives a DPU's memories their first contents. */
    void install(int dpu) {
        hardware.reset(dpu);
        for (DpuKernel.Fifo fifo : layout.fifos()) {
            MemorySegment header =
                    hardware.memory(dpu, DpuMemory.WRAM).asSlice(fifo.header().address());
            header.set(JAVA_INT, FIFO_DATA, (int) fifo.data().address());
            header.set(JAVA_INT, FIFO_CAPACITY_LOG2, Integer.numberOfTrailingZeros(fifo.capacity()));
            header.set(JAVA_INT, FIFO_ELEMENT_SIZE, fifo.elementSize());
        }
    }
}
