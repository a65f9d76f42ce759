package dev.yonder.dpu;

import dev.yonder.Request;
import dev.yonder.dpu.kernel.DpuKernel;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * What a {@link DpuSet}, a {@link DpuRank} and a {@link Dpu} can all do. Thread-safe.
 *
 * <p><b>Order.</b> A call puts a job in the queue of each rank that it concerns. A rank runs its jobs in order, and
 * ranks run side by side. A job starts once the rank's DPUs have stopped, unless it is {@code PARALLEL} or on a FIFO.
 * The {@code Async} forms return once the job is queued, and wait only while a queue is full.
 *
 * <p><b>Failure.</b> Bad arguments throw at the call, and queue nothing. When a job fails, the rest of its rank's queue
 * fails too, and so do later jobs until the failure has been reported: by a call that waits, or by one of those jobs'
 * requests. Each thread whose job was lost gets its own report: if it has had none, it gets the failure from its next
 * call that waits on that rank, or from its close of the set.
 *
 * <p><b>Buffers</b> may be heap, shared or confined, and must be left alone until the job has ended. An {@code Async}
 * call copies a confined source at once, and waits for a transfer into a confined destination. Offsets and lengths must
 * be multiples of {@link DpuMemory#alignment()}.
 */
@ProviderType
public interface DpuGroup {
    /** {@return its DPUs, rank by rank} */
    List<Dpu> dpus();

    /** {@return the ranks that its DPUs are part of} */
    List<DpuRank> ranks();

    /**
     * Loads a program file: an UPMEM executable or, for the software device, a jar of one {@link DpuKernel}.
     *
     * @param file at most 128 MiB
     * @return the program, which replaces the DPUs' last one
     * @throws DpuException {@code SYSTEM} if it cannot be read; {@code ELF_INVALID_FILE} if the backend cannot run it
     */
    DpuProgram load(Path file);

    /**
     * Loads the bytes of a program file.
     *
     * @param image at most 128 MiB; copied at the call
     * @return the program, which replaces the DPUs' last one
     * @throws DpuException {@code ELF_INVALID_FILE} if the backend cannot run it
     */
    DpuProgram load(MemorySegment image);

    /**
     * Loads a program file from a class-path or bundle resource, as {@link Class#getResource} finds it.
     *
     * @param anchor the class that finds the resource
     * @param name the resource's name
     * @return the program, which replaces the DPUs' last one
     * @throws DpuException {@code ELF_NO_SUCH_FILE} if there is no such resource; {@code ELF_INVALID_FILE} if the
     *     backend cannot run it
     */
    DpuProgram loadResource(Class<?> anchor, String name);

    /**
     * Loads a kernel of the application on the software device.
     *
     * @param kernel shared by all the DPUs, which run it side by side
     * @return the program, which replaces the DPUs' last one
     */
    DpuProgram load(DpuKernel kernel);

    /**
     * Loads, on the software device, a kernel that an active bundle names in its {@code DPU-Kernel} header. The DPUs
     * get a copy of the bundle's classes, so they keep their program when the bundle is updated or removed.
     *
     * @param kernelClass the class's binary name
     * @return the program, which replaces the DPUs' last one
     * @throws DpuException {@code ELF_NO_SUCH_FILE} if no active bundle names it
     */
    DpuProgram loadInstalled(String kernelClass);

    /**
     * {@return the program that all its DPUs got from one load}
     *
     * @throws DpuException {@code NO_PROGRAM_LOADED} or {@code DIFFERENT_DPU_PROGRAMS}
     */
    DpuProgram program();

    /**
     * {@return a symbol of {@link #program()}}
     *
     * @param name the symbol's name in the program
     * @throws DpuException {@code UNKNOWN_SYMBOL}, or as {@link #program()} does
     */
    default DpuSymbol symbol(String name) {
        return program().symbol(name);
    }

    /**
     * Copies the source to a symbol of every DPU, starting at the offset.
     *
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param source copied whole
     */
    void copyTo(DpuSymbol symbol, long offset, MemorySegment source);

    /**
     * As {@link #copyTo(DpuSymbol, long, MemorySegment)}, by name.
     *
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param source copied whole
     */
    default void copyTo(String symbol, long offset, MemorySegment source) {
        copyTo(symbol(symbol), offset, source);
    }

    /**
     * As {@link #copyTo(DpuSymbol, long, MemorySegment)}, with flags. It leaves prepared buffers alone.
     *
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param source copied whole
     * @param flags any of the options, or none
     */
    void broadcast(DpuSymbol symbol, long offset, MemorySegment source, TransferFlag... flags);

    /**
     * As {@link #broadcast(DpuSymbol, long, MemorySegment, TransferFlag...)}, by name.
     *
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param source copied whole
     * @param flags any of the options, or none
     */
    default void broadcast(String symbol, long offset, MemorySegment source, TransferFlag... flags) {
        broadcast(symbol(symbol), offset, source, flags);
    }

    /**
     * Queues a {@link #broadcast(DpuSymbol, long, MemorySegment, TransferFlag...)}.
     *
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param source copied whole
     * @param flags any of the options, or none
     * @return the request, which ends when every DPU has the data
     */
    Request<Void> broadcastAsync(DpuSymbol symbol, long offset, MemorySegment source, TransferFlag... flags);

    /**
     * As {@link #broadcastAsync(DpuSymbol, long, MemorySegment, TransferFlag...)}, by name.
     *
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param source copied whole
     * @param flags any of the options, or none
     * @return the request, which ends when every DPU has the data
     */
    default Request<Void> broadcastAsync(String symbol, long offset, MemorySegment source, TransferFlag... flags) {
        return broadcastAsync(symbol(symbol), offset, source, flags);
    }

    /**
     * Sets the buffer of each of its DPUs for the next push; null clears it. If one had a buffer, that is replaced, and
     * the call throws {@link DpuError#TRANSFER_ALREADY_SET}. A blocking callback has its own slots.
     *
     * @param buffer the caller's, but to be left alone from the push until that has ended
     */
    void prepare(@Nullable MemorySegment buffer);

    /**
     * Moves so many bytes between the start of each prepared buffer and a symbol of its DPU. DPUs without one are
     * skipped.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param flags any of the options, or none
     */
    void push(Direction direction, DpuSymbol symbol, long offset, long length, TransferFlag... flags);

    /**
     * As {@link #push(Direction, DpuSymbol, long, long, TransferFlag...)}, by name.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param flags any of the options, or none
     */
    default void push(Direction direction, String symbol, long offset, long length, TransferFlag... flags) {
        push(direction, symbol(symbol), offset, length, flags);
    }

    /**
     * Queues a {@link #push(Direction, DpuSymbol, long, long, TransferFlag...)} of the buffers that are prepared now.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param flags any of the options, or none
     * @return the request, which ends when the data has moved
     */
    Request<Void> pushAsync(Direction direction, DpuSymbol symbol, long offset, long length, TransferFlag... flags);

    /**
     * As {@link #pushAsync(Direction, DpuSymbol, long, long, TransferFlag...)}, by name.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param flags any of the options, or none
     * @return the request, which ends when the data has moved
     */
    default Request<Void> pushAsync(
            Direction direction, String symbol, long offset, long length, TransferFlag... flags) {
        return pushAsync(direction, symbol(symbol), offset, length, flags);
    }

    /**
     * Moves so many bytes between an MRAM symbol of each DPU and that DPU's blocks, which may have any size. The
     * profile must have {@code sgXferEnable=true}.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param blocks gives a DPU's blocks in order; called once for each DPU, on the calling thread
     * @param flags any of the options, or none
     */
    void scatterGather(
            Direction direction,
            DpuSymbol symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags);

    /**
     * As {@link #scatterGather(Direction, DpuSymbol, long, long, Function, ScatterFlag...)}, by name.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param blocks gives a DPU's blocks in order; called once for each DPU, on the calling thread
     * @param flags any of the options, or none
     */
    default void scatterGather(
            Direction direction,
            String symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags) {
        scatterGather(direction, symbol(symbol), offset, length, blocks, flags);
    }

    /**
     * Queues a {@link #scatterGather(Direction, DpuSymbol, long, long, Function, ScatterFlag...)}.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param blocks gives a DPU's blocks in order; called once for each DPU, on the calling thread
     * @param flags any of the options, or none
     * @return the request, which ends when the data has moved
     */
    Request<Void> scatterGatherAsync(
            Direction direction,
            DpuSymbol symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags);

    /**
     * As {@link #scatterGatherAsync(Direction, DpuSymbol, long, long, Function, ScatterFlag...)}, by name.
     *
     * @param direction to the DPUs or from them
     * @param symbol where in each DPU's memory
     * @param offset bytes from the symbol's start
     * @param length the bytes for each DPU
     * @param blocks gives a DPU's blocks in order; called once for each DPU, on the calling thread
     * @param flags any of the options, or none
     * @return the request, which ends when the data has moved
     */
    default Request<Void> scatterGatherAsync(
            Direction direction,
            String symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags) {
        return scatterGatherAsync(direction, symbol(symbol), offset, length, blocks, flags);
    }

    /**
     * {@return a link to a FIFO that the program reads}
     *
     * @param name the FIFO's name in the program
     * @throws DpuException {@code UNKNOWN_SYMBOL} or {@code INVALID_WRAM_ACCESS} if the program has no such FIFO
     */
    DpuFifo linkInputFifo(String name);

    /**
     * {@return a link to a FIFO that the program writes}
     *
     * @param name the FIFO's name in the program
     * @throws DpuException {@code UNKNOWN_SYMBOL} or {@code INVALID_WRAM_ACCESS} if the program has no such FIFO
     */
    DpuFifo linkOutputFifo(String name);

    /**
     * As {@link #prepare(MemorySegment)}, for the next push on a FIFO. The buffer holds one element for an input FIFO,
     * and has room for {@link DpuFifo#capacity()} of them for an output FIFO. An earlier buffer is replaced.
     *
     * @param fifo a link to the program that the DPUs have now
     * @param buffer the caller's, but to be left alone from the push until that has ended
     */
    void prepare(DpuFifo fifo, @Nullable MemorySegment buffer);

    /**
     * Appends one element to the input FIFO of each prepared DPU, or empties the output FIFO of each into its buffer,
     * oldest element first. It does not wait for the DPUs to stop.
     *
     * @param fifo a link to the program that the DPUs have now
     * @param flags any of the options, or none
     */
    void push(DpuFifo fifo, TransferFlag... flags);

    /**
     * Queues a {@link #push(DpuFifo, TransferFlag...)} of the buffers that are prepared now.
     *
     * @param fifo a link to the program that the DPUs have now
     * @param flags any of the options, or none
     * @return the request, which ends when the data has moved
     */
    Request<Void> pushAsync(DpuFifo fifo, TransferFlag... flags);

    /**
     * Runs the DPUs' programs to their end. If any faults, the others finish, and this throws the first fault.
     *
     * @throws DpuException {@code NO_PROGRAM_LOADED}, or the fault
     */
    void launch();

    /**
     * Queues a {@link #launch()}. The request ends when the DPUs have stopped.
     *
     * @return the request, which fails with the first fault
     */
    Request<Void> launchAsync();

    /** {@return the current state of its DPUs' launches} Never waits. */
    DpuStatus status();

    /** Waits until its ranks have run the jobs queued so far and stopped, and reports a failure among them. */
    void sync();

    /**
     * Runs a callback as a job of each rank, and waits for it.
     *
     * @param callback runs on one of Yonder's threads
     * @param flags any of the options, or none
     * @throws DpuException {@code NONBLOCKING_SYNC_CALLBACK} for {@link CallbackFlag#NONBLOCKING}
     */
    void call(DpuCallback callback, CallbackFlag... flags);

    /**
     * Queues a {@link #call}. The request ends when every call has returned.
     *
     * @param callback runs on one of Yonder's threads
     * @param flags any of the options, or none
     * @return the request, which fails if a call throws
     */
    Request<Void> callAsync(DpuCallback callback, CallbackFlag... flags);
}
