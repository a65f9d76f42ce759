package dev.yonder.dpu.kernel;

import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/**
 * One thread of a running DPU, for the thread that {@link DpuKernel#run} was called on. A call that breaks a rule of the device
 * faults the DPU, and does not return.
 *
 * <p>The tasklets of a DPU take turns: another one runs only when this one ends or waits in a method here. So a loop that waits
 * for another tasklet or for the host must {@link #pause()}.
 */
@ProviderType
public interface Tasklet {
    /** The most bytes of one DMA. */
    int MAX_DMA = 2048;

    /** Returns its number on its DPU, from 0. */
    int id();

    /** Returns how many tasklets its DPU runs. */
    int count();

    /** Returns this DPU's copy of a WRAM variable. */
    MemorySegment memory(DpuSymbol variable);

    /** Takes WRAM from the DPU's heap until the launch ends, aligned for DMA and not cleared. */
    MemorySegment allocate(int size);

    /** Returns the MRAM that the kernel's variables leave free, which the host knows as {@link DpuSymbol#MRAM_HEAP}. */
    DpuSymbol mramHeap();

    /** Fills a piece of WRAM from MRAM. Both addresses and the size are multiples of 8, and the size is from 8 to {@link #MAX_DMA}. */
    void read(DpuSymbol from, long offset, MemorySegment to);

    /** Copies a piece of WRAM to MRAM, under the rules of {@link #read}. */
    void write(MemorySegment from, DpuSymbol to, long offset);

    /** Waits at a barrier. */
    void await(DpuKernel.Barrier barrier);

    /** Takes a mutex, which is not reentrant. */
    void lock(DpuKernel.Mutex mutex);

    /** Takes a mutex if it is free. */
    boolean tryLock(DpuKernel.Mutex mutex);

    /** Frees a mutex that this tasklet holds. */
    void unlock(DpuKernel.Mutex mutex);

    /** Returns how many elements a FIFO holds now. */
    int size(DpuKernel.Fifo fifo);

    /** Waits for an element of an input FIFO, and moves it to a buffer of its size. */
    void take(DpuKernel.Fifo fifo, MemorySegment element);

    /** Waits for room in an output FIFO, and appends an element. */
    void put(DpuKernel.Fifo fifo, MemorySegment element);

    /** Lets the other tasklets run, and afterwards sees what they and the host have written. */
    void pause();

    /** Appends text to the DPU's log, which holds 1 MiB and is emptied by each launch. */
    void print(String text);

    /** Faults the DPU with a reason. */
    void fault(String reason);
}
