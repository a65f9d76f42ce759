package dev.yonder.dpu.kernel;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * A program for the software device. A subclass declares its variables while it is constructed, as a C program does at file
 * scope, and {@link #run} is its {@code main}:
 *
 * {@snippet :
 * class Twice extends DpuKernel {
 *     final DpuSymbol value = wram("value", 8);
 *
 *     Twice() {
 *         super(1);
 *     }
 *
 *     public void run(Tasklet tasklet) {
 *         MemorySegment cell = tasklet.memory(value);
 *         cell.set(JAVA_LONG, 0, 2 * cell.get(JAVA_LONG, 0));
 *     }
 * }
 * }
 *
 * <p>One instance serves every DPU of a load, side by side, so what changes belongs in the DPU's memory and not in fields.
 */
@ConsumerType
public abstract class DpuKernel {
    /** The manifest header in which a jar or a bundle lists its kernels: classes with a public constructor without parameters. */
    public static final String HEADER = "DPU-Kernel";

    private static final int MAX_FIFO_CAPACITY = 1024;
    private static final int FIFO_HEADER_BYTES = 32;

    private final int tasklets;
    private final Map<String, DpuSymbol> symbols = new LinkedHashMap<>();
    private final List<Fifo> fifos = new ArrayList<>();
    private long wramBytes;
    private long mramBytes;
    private int mutexes;
    private int barriers;

    /**
     * A lock among the tasklets of one DPU.
     *
     * @param id its place among the kernel's mutexes and semaphores, from 0
     */
    public record Mutex(int id) {}

    /**
     * A counting semaphore among the tasklets of one DPU.
     *
     * @param id its place among the kernel's mutexes and semaphores, from 0
     * @param permits how many it has when a launch starts
     */
    public record CountingSemaphore(int id, int permits) {}

    /**
     * A barrier for a number of tasklets of one DPU.
     *
     * @param id its place among the kernel's declarations of its kind, from 0
     * @param parties how many tasklets it waits for; at most the kernel's
     */
    public record Barrier(int id, int parties) {}

    /**
     * A ring of elements in WRAM, which the host reaches through a {@link DpuFifo}.
     *
     * @param direction {@code TO_DPU} for an input FIFO
     * @param header the variable that holds its counts
     * @param data the variable that holds its elements
     * @param capacity how many elements it holds at most
     * @param elementSize the bytes of one element
     */
    public record Fifo(Direction direction, DpuSymbol header, DpuSymbol data, int capacity, int elementSize) {}

    /**
     * What a kernel has declared. Sizes are the bytes that its variables take.
     *
     * @param tasklets how many run on each DPU; 1 or more
     * @param symbols its variables by name
     * @param fifos its FIFOs
     * @param wramBytes what its WRAM variables take
     * @param mramBytes what its MRAM variables take
     * @param mutexes how many it has, counting one for each semaphore
     * @param barriers how many it has
     */
    public record Layout(
            int tasklets,
            Map<String, DpuSymbol> symbols,
            List<Fifo> fifos,
            long wramBytes,
            long mramBytes,
            int mutexes,
            int barriers) {}

    /**
     * Takes how many tasklets run it on each DPU: up to 24, or 16 on a v1B chip.
     *
     * @param tasklets how many run on each DPU; 1 or more
     */
    protected DpuKernel(int tasklets) {
        require(tasklets > 0, "a kernel needs a tasklet, and " + tasklets + " were asked for");
        this.tasklets = tasklets;
    }

    /**
     * Runs as one tasklet of one DPU. Whatever it throws faults that DPU.
     *
     * @param tasklet gives access to this DPU, only on this thread and during this call
     * @throws Exception to fault the DPU, with its text
     */
    public abstract void run(Tasklet tasklet) throws Exception;

    /** {@return what has been declared so far} A load takes it once. */
    public final Layout layout() {
        return new Layout(tasklets, Map.copyOf(symbols), List.copyOf(fifos), wramBytes, mramBytes, mutexes, barriers);
    }

    /**
     * {@return a newly declared variable in WRAM, aligned for DMA} A load fills it with zeros.
     *
     * @param name unique in the kernel; the host finds it by this
     * @param byteSize the variable's length
     * @throws YonderException {@code INVALID_ARGUMENT} if the name is taken
     */
    protected final DpuSymbol wram(String name, long byteSize) {
        DpuSymbol symbol = declare(new DpuSymbol(name, DpuMemory.WRAM, wramBytes, byteSize));
        wramBytes += (byteSize + 7) & -8;
        return symbol;
    }

    /**
     * {@return a newly declared variable in MRAM} A load leaves MRAM as it is.
     *
     * @param name unique in the kernel; the host finds it by this
     * @param byteSize the variable's length
     * @throws YonderException {@code INVALID_ARGUMENT} if the name is taken
     */
    protected final DpuSymbol mram(String name, long byteSize) {
        DpuSymbol symbol = declare(new DpuSymbol(name, DpuMemory.MRAM, mramBytes, byteSize));
        mramBytes += (byteSize + 7) & -8;
        return symbol;
    }

    /** {@return a newly declared mutex} */
    protected final Mutex mutex() {
        return new Mutex(mutexes++);
    }

    /**
     * {@return a newly declared semaphore}
     *
     * @param permits how many it has when a launch starts; 0 or more
     */
    protected final CountingSemaphore semaphore(int permits) {
        require(permits >= 0, "a semaphore cannot start with " + permits + " permits");
        return new CountingSemaphore(mutexes++, permits);
    }

    /** {@return a newly declared barrier for all the tasklets} */
    protected final Barrier barrier() {
        return barrier(tasklets);
    }

    /**
     * {@return a newly declared barrier that opens whenever so many tasklets wait at it}
     *
     * @param parties how many tasklets it waits for; at most the kernel's
     */
    protected final Barrier barrier(int parties) {
        require(
                parties > 0 && parties <= tasklets,
                "a barrier cannot be for " + parties + " of " + tasklets + " tasklets");
        return new Barrier(barriers++, parties);
    }

    /**
     * {@return a newly declared FIFO from the host}
     *
     * @param name unique in the kernel; the host finds it by this
     * @param capacity how many elements it holds at most; a power of two up to 1,024
     * @param elementSize the bytes of one element; a multiple of 8
     */
    protected final Fifo inputFifo(String name, int capacity, int elementSize) {
        return fifo(Direction.TO_DPU, name, capacity, elementSize);
    }

    /**
     * {@return a newly declared FIFO to the host, under the rules of {@link #inputFifo}}
     *
     * @param name unique in the kernel; the host finds it by this
     * @param capacity how many elements it holds at most
     * @param elementSize the bytes of one element
     */
    protected final Fifo outputFifo(String name, int capacity, int elementSize) {
        return fifo(Direction.FROM_DPU, name, capacity, elementSize);
    }

    private Fifo fifo(Direction direction, String name, int capacity, int elementSize) {
        require(
                capacity > 0 && capacity <= MAX_FIFO_CAPACITY && Integer.bitCount(capacity) == 1,
                "the capacity of FIFO " + name + " is " + capacity + ", but must be a power of two up to 1024");
        require(
                elementSize > 0 && elementSize % 8 == 0,
                "the element size of FIFO " + name + " is " + elementSize + ", but must be a positive multiple of 8");
        DpuSymbol header = wram(name, FIFO_HEADER_BYTES);
        DpuSymbol data = wram("__" + name + "_data", (long) capacity * elementSize);
        fifos.add(new Fifo(direction, header, data, capacity, elementSize));
        return fifos.getLast();
    }

    private DpuSymbol declare(DpuSymbol symbol) {
        require(
                !symbol.name().equals(DpuSymbol.MRAM_HEAP) && symbols.putIfAbsent(symbol.name(), symbol) == null,
                "the name " + symbol.name() + " is taken");
        return symbol;
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, message);
        }
    }
}
