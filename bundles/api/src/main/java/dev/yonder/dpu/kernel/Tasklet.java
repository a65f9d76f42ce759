package dev.yonder.dpu.kernel;

import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/**
 * One thread of a running DPU, for the thread that {@link DpuKernel#run} was called on. A call that breaks a rule of
 * the device faults the DPU, and does not return.
 *
 * <p>The tasklets of a DPU run one at a time: another one runs only when this one ends or waits in a method here. So a
 * loop that waits for another tasklet or for the host must {@link #pause()}.
 */
@ProviderType
public interface Tasklet {
    /** The most bytes of one DMA. */
    int MAX_DMA = 2048;

    /** {@return its number on its DPU, from 0} */
    int id();

    /** {@return how many tasklets its DPU runs} */
    int count();

    /**
     * {@return this DPU's copy of a WRAM variable}
     *
     * @param variable one that the kernel declared in WRAM
     */
    MemorySegment memory(DpuSymbol variable);

    /**
     * {@return WRAM that is taken from the DPU's heap, aligned for DMA and not cleared} It stays taken until
     * {@link #resetHeap()} or the end of the launch.
     *
     * @param size in bytes
     */
    MemorySegment allocate(int size);

    /** Frees all that the DPU's tasklets have allocated, as {@code mem_reset} does. Later allocations reuse that memory. */
    void resetHeap();

    /**
     * {@return the MRAM that the kernel's variables leave free, which the host knows as {@link DpuSymbol#MRAM_HEAP}}
     */
    DpuSymbol mramHeap();

    /**
     * Fills a piece of WRAM from MRAM. Both addresses and the size are multiples of 8, and the size is from 8 to
     * {@link #MAX_DMA}.
     *
     * @param from a variable in MRAM, or {@link #mramHeap()}
     * @param offset bytes from that variable's start
     * @param to a slice of {@link #memory} or {@link #allocate}, filled whole
     */
    void read(DpuSymbol from, long offset, MemorySegment to);

    /**
     * Copies a piece of WRAM to MRAM, under the rules of {@link #read}.
     *
     * @param from a slice of {@link #memory} or {@link #allocate}, copied whole
     * @param to a variable in MRAM, or {@link #mramHeap()}
     * @param offset bytes from that variable's start
     */
    void write(MemorySegment from, DpuSymbol to, long offset);

    /**
     * Waits at a barrier.
     *
     * @param barrier one that the kernel declared
     */
    void await(DpuKernel.Barrier barrier);

    /**
     * Takes a mutex, which is not reentrant.
     *
     * @param mutex one that the kernel declared
     */
    void lock(DpuKernel.Mutex mutex);

    /**
     * Takes a mutex if it is free.
     *
     * @param mutex one that the kernel declared
     * @return whether it took the mutex
     */
    boolean tryLock(DpuKernel.Mutex mutex);

    /**
     * Frees a mutex that this tasklet holds.
     *
     * @param mutex one that the kernel declared
     */
    void unlock(DpuKernel.Mutex mutex);

    /**
     * Takes a permit of a semaphore, as {@code sem_take} does. Tasklets that wait get theirs in the order that they came.
     *
     * @param semaphore one that the kernel declared
     */
    void acquire(DpuKernel.CountingSemaphore semaphore);

    /**
     * Adds a permit to a semaphore, as {@code sem_give} does. Any tasklet may.
     *
     * @param semaphore one that the kernel declared
     */
    void release(DpuKernel.CountingSemaphore semaphore);

    /** Waits until another tasklet waits for this one in {@link #awaitHandshake}, as {@code handshake_notify} does. */
    void notifyHandshake();

    /**
     * Waits until a tasklet calls {@link #notifyHandshake()}, as {@code handshake_wait_for} does. If another tasklet is
     * already waiting for the same one, that is a fault.
     *
     * @param notifier another tasklet's {@link #id()}
     */
    void awaitHandshake(int notifier);

    /**
     * {@return how many elements a FIFO holds now}
     *
     * @param fifo one that the kernel declared
     */
    int size(DpuKernel.Fifo fifo);

    /**
     * Waits for an element of an input FIFO, and moves it to a buffer of its size.
     *
     * @param fifo one that the kernel declared
     * @param element exactly one element long
     */
    void take(DpuKernel.Fifo fifo, MemorySegment element);

    /**
     * Waits for room in an output FIFO, and appends an element.
     *
     * @param fifo one that the kernel declared
     * @param element exactly one element long
     */
    void put(DpuKernel.Fifo fifo, MemorySegment element);

    /** Lets the other tasklets run, and afterwards sees what they and the host have written. */
    void pause();

    /**
     * Appends text to the DPU's log, which holds 1 MiB and is emptied by each launch.
     *
     * @param text appended as it is
     */
    void print(String text);

    /**
     * Faults the DPU with a reason.
     *
     * @param reason what the host's {@link dev.yonder.dpu.DpuException} will say
     */
    void fault(String reason);
}
