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
 * <p><b>Order.</b> A call puts a job in the queue of each rank that it concerns. A rank runs its jobs in order, and ranks run side
 * by side. A job starts once the rank's DPUs have stopped, unless it is {@code PARALLEL} or on a FIFO. The {@code Async} forms
 * return once the job is queued, and wait only while a queue is full.
 *
 * <p><b>Failure.</b> Bad arguments throw at the call, and queue nothing. A job that fails takes the rest of its rank's queue
 * with it, and later jobs too until the failure has been reported: by a call that waits, or by one of those jobs' requests.
 *
 * <p><b>Buffers</b> may be heap, shared or confined, and must be left alone until the job has ended. An {@code Async} call copies
 * a confined source at once, and waits for a transfer into a confined destination. Offsets and lengths must be multiples of
 * {@link DpuMemory#alignment()}.
 */
@ProviderType
public interface DpuGroup {
    /** Returns its DPUs, rank by rank. */
    List<Dpu> dpus();

    /** Returns the ranks that its DPUs are part of. */
    List<DpuRank> ranks();

    /** Loads a program file: an UPMEM executable or, for the software device, a jar of one {@link DpuKernel}. */
    DpuProgram load(Path file);

    /** Loads the bytes of a program file. */
    DpuProgram load(MemorySegment image);

    /** Loads a program file from a class-path or bundle resource, as {@link Class#getResource} finds it. */
    DpuProgram loadResource(Class<?> anchor, String name);

    /** Loads a kernel of the application on the software device. */
    DpuProgram load(DpuKernel kernel);

    /**
     * Loads, on the software device, a kernel that an active bundle names in its {@code DPU-Kernel} header. The DPUs get a copy of
     * the bundle's classes, so they keep their program when the bundle is updated or removed.
     */
    DpuProgram loadInstalled(String kernelClass);

    /** Returns the program that all its DPUs got from one load. */
    DpuProgram program();

    /** Looks a symbol up in {@link #program()}. */
    default DpuSymbol symbol(String name) {
        return program().symbol(name);
    }

    /** Copies the source to a symbol of every DPU, starting at the offset. */
    void copyTo(DpuSymbol symbol, long offset, MemorySegment source);

    /** As {@link #copyTo(DpuSymbol, long, MemorySegment)}, by name. */
    default void copyTo(String symbol, long offset, MemorySegment source) {
        copyTo(symbol(symbol), offset, source);
    }

    /** As {@link #copyTo(DpuSymbol, long, MemorySegment)}, with flags. It leaves prepared buffers alone. */
    void broadcast(DpuSymbol symbol, long offset, MemorySegment source, TransferFlag... flags);

    /** As {@link #broadcast(DpuSymbol, long, MemorySegment, TransferFlag...)}, by name. */
    default void broadcast(String symbol, long offset, MemorySegment source, TransferFlag... flags) {
        broadcast(symbol(symbol), offset, source, flags);
    }

    /** Queues a {@link #broadcast(DpuSymbol, long, MemorySegment, TransferFlag...)}. */
    Request<Void> broadcastAsync(DpuSymbol symbol, long offset, MemorySegment source, TransferFlag... flags);

    /** As {@link #broadcastAsync(DpuSymbol, long, MemorySegment, TransferFlag...)}, by name. */
    default Request<Void> broadcastAsync(String symbol, long offset, MemorySegment source, TransferFlag... flags) {
        return broadcastAsync(symbol(symbol), offset, source, flags);
    }

    /**
     * Sets the buffer of each of its DPUs for the next push; null clears it. If one had a buffer, that is replaced, and the call
     * throws {@link DpuError#TRANSFER_ALREADY_SET}. A blocking callback has its own slots.
     */
    void prepare(@Nullable MemorySegment buffer);

    /** Moves so many bytes between the start of each prepared buffer and a symbol of its DPU. DPUs without one are skipped. */
    void push(Direction direction, DpuSymbol symbol, long offset, long length, TransferFlag... flags);

    /** As {@link #push(Direction, DpuSymbol, long, long, TransferFlag...)}, by name. */
    default void push(Direction direction, String symbol, long offset, long length, TransferFlag... flags) {
        push(direction, symbol(symbol), offset, length, flags);
    }

    /** Queues a {@link #push(Direction, DpuSymbol, long, long, TransferFlag...)} of the buffers that are prepared now. */
    Request<Void> pushAsync(Direction direction, DpuSymbol symbol, long offset, long length, TransferFlag... flags);

    /** As {@link #pushAsync(Direction, DpuSymbol, long, long, TransferFlag...)}, by name. */
    default Request<Void> pushAsync(
            Direction direction, String symbol, long offset, long length, TransferFlag... flags) {
        return pushAsync(direction, symbol(symbol), offset, length, flags);
    }

    /**
     * Moves so many bytes between an MRAM symbol of each DPU and that DPU's blocks, which may have any size. The profile must have
     * {@code sgXferEnable=true}.
     *
     * @param blocks gives a DPU's blocks in order; called once for each DPU, on the calling thread
     */
    void scatterGather(
            Direction direction,
            DpuSymbol symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags);

    /** As {@link #scatterGather(Direction, DpuSymbol, long, long, Function, ScatterFlag...)}, by name. */
    default void scatterGather(
            Direction direction,
            String symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags) {
        scatterGather(direction, symbol(symbol), offset, length, blocks, flags);
    }

    /** Queues a {@link #scatterGather(Direction, DpuSymbol, long, long, Function, ScatterFlag...)}. */
    Request<Void> scatterGatherAsync(
            Direction direction,
            DpuSymbol symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags);

    /** As {@link #scatterGatherAsync(Direction, DpuSymbol, long, long, Function, ScatterFlag...)}, by name. */
    default Request<Void> scatterGatherAsync(
            Direction direction,
            String symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags) {
        return scatterGatherAsync(direction, symbol(symbol), offset, length, blocks, flags);
    }

    /** Links to a FIFO that the program reads. */
    DpuFifo linkInputFifo(String name);

    /** Links to a FIFO that the program writes. */
    DpuFifo linkOutputFifo(String name);

    /**
     * As {@link #prepare(MemorySegment)}, for the next push on a FIFO. The buffer holds one element for an input FIFO, and has
     * room for {@link DpuFifo#capacity()} of them for an output FIFO. An earlier buffer is replaced.
     */
    void prepare(DpuFifo fifo, @Nullable MemorySegment buffer);

    /**
     * Appends one element to the input FIFO of each prepared DPU, or empties the output FIFO of each into its buffer, oldest
     * element first. It does not wait for the DPUs to stop.
     */
    void push(DpuFifo fifo, TransferFlag... flags);

    /** Queues a {@link #push(DpuFifo, TransferFlag...)} of the buffers that are prepared now. */
    Request<Void> pushAsync(DpuFifo fifo, TransferFlag... flags);

    /** Runs the DPUs' programs to their end. If any faults, the others finish, and this throws the first fault. */
    void launch();

    /** Queues a {@link #launch()}. The request ends when the DPUs have stopped. */
    Request<Void> launchAsync();

    /** Says how its DPUs' launches stand. Never waits. */
    DpuStatus status();

    /** Waits until its ranks have run the jobs queued so far and stopped, and reports a failure among them. */
    void sync();

    /** Runs a callback as a job of each rank, and waits for it. */
    void call(DpuCallback callback, CallbackFlag... flags);

    /** Queues a {@link #call}. The request ends when every call has returned. */
    Request<Void> callAsync(DpuCallback callback, CallbackFlag... flags);
}
