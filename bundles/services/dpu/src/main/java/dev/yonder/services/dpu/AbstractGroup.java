package dev.yonder.services.dpu;

import dev.yonder.Request;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuCallback;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuGroup;
import dev.yonder.dpu.DpuProgram;
import dev.yonder.dpu.DpuStatus;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.ScatterFlag;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.spi.dpu.ProgramImage;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The calls that a set, a rank and a single DPU have in common. */
abstract class AbstractGroup implements DpuGroup {
    final Allocation allocation;

    /** The DPUs of a group that are in one rank. They form a group themselves. */
    record Part(RankQueue queue, List<SingleDpu> dpus, AbstractGroup group) {}

    AbstractGroup(Allocation allocation) {
        this.allocation = allocation;
    }

    abstract List<Part> parts();

    final List<RankQueue> queues() {
        return parts().stream().map(Part::queue).toList();
    }

    /** Makes one job for each rank that has a DPU with data. The job's action gets the rank, and that data by DPU. */
    final <T> List<RankJob> jobs(
            boolean parallel, Function<Dpu, @Nullable T> dataOf, BiConsumer<Integer, Map<Integer, T>> action) {
        List<RankJob> jobs = new ArrayList<>();
        for (Part part : parts()) {
            Map<Integer, T> data = new LinkedHashMap<>();
            part.dpus.forEach(dpu -> data.compute(dpu.index(), (_, _) -> dataOf.apply(dpu)));
            if (!data.isEmpty()) {
                jobs.add(RankJob.of(part.queue, parallel, () -> action.accept(part.queue.rank, data)));
            }
        }
        return jobs;
    }

    /** Returns the index of its DPU, or -1 if it has several. */
    final int dpuIndex() {
        return dpus().size() == 1 ? dpus().getFirst().index() : -1;
    }

    @Override
    public final DpuProgram load(Path file) {
        return allocation.programs.load(this, ProgramFiles.read(file));
    }

    @Override
    public final DpuProgram load(MemorySegment image) {
        return allocation.programs.load(this, ProgramFiles.read(image));
    }

    @Override
    public final DpuProgram load(DpuKernel kernel) {
        return allocation.programs.load(this, new ProgramImage.Kernel(Objects.requireNonNull(kernel, "kernel")));
    }

    @Override
    public final DpuProgram loadResource(Class<?> anchor, String name) {
        return allocation.programs.load(this, ProgramFiles.read(anchor, name));
    }

    @Override
    public final DpuProgram loadInstalled(String kernelClass) {
        return load(KernelJar.installed(allocation.service.context, kernelClass));
    }

    @Override
    public final DpuProgram program() {
        return allocation.programs.common(dpus());
    }

    @Override
    public final void copyTo(DpuSymbol symbol, long offset, MemorySegment source) {
        new TransferCall(this, Direction.TO_DPU, symbol, offset, source.byteSize(), false)
                .moveBuffer(Transfer.Kind.COPY, source, List.of());
    }

    @Override
    public final void broadcast(DpuSymbol symbol, long offset, MemorySegment source, TransferFlag... flags) {
        new TransferCall(this, Direction.TO_DPU, symbol, offset, source.byteSize(), false)
                .moveBuffer(Transfer.Kind.BROADCAST, source, List.of(flags));
    }

    @Override
    public final Request<Void> broadcastAsync(
            DpuSymbol symbol, long offset, MemorySegment source, TransferFlag... flags) {
        return new TransferCall(this, Direction.TO_DPU, symbol, offset, source.byteSize(), true)
                .moveBuffer(Transfer.Kind.BROADCAST, source, List.of(flags));
    }

    @Override
    public final void prepare(@Nullable MemorySegment buffer) {
        int replaced = prepareFor(TransferCall.PUSH, buffer);
        if (replaced >= 0 && buffer != null) {
            throw new DpuException(
                    DpuError.TRANSFER_ALREADY_SET, "it had a prepared buffer, which has been replaced", replaced, null);
        }
    }

    @Override
    public final void prepare(DpuFifo fifo, @Nullable MemorySegment buffer) {
        prepareFor(HostFifo.of(fifo, this), buffer);
    }

    /** Sets or clears each DPU's prepared buffer. Returns the first DPU that already had one, or -1. */
    private int prepareFor(Object purpose, @Nullable MemorySegment buffer) {
        allocation.checkOpen();
        int replaced = -1;
        synchronized (allocation.lock) {
            for (Part part : parts()) {
                Map<Integer, MemorySegment> prepared = part.queue.prepared(purpose);
                for (Dpu dpu : part.dpus) {
                    MemorySegment old =
                            buffer == null ? prepared.remove(dpu.index()) : prepared.put(dpu.index(), buffer);
                    replaced = old != null && replaced < 0 ? dpu.index() : replaced;
                }
            }
        }
        return replaced;
    }

    /** Returns the first {@code length} bytes of each prepared buffer. The buffers stay prepared if any of them is refused. */
    final Map<Integer, MemorySegment> takePrepared(
            Object purpose, HostBuffers buffers, long length, String symbol, List<TransferFlag> flags) {
        Map<Integer, MemorySegment> taken = new TreeMap<>();
        synchronized (allocation.lock) {
            for (Part part : parts()) {
                Map<Integer, MemorySegment> prepared = part.queue.prepared(purpose);
                part.dpus.forEach(dpu -> taken.compute(dpu.index(), (index, _) -> prepared.get(index)));
            }
        }
        taken.replaceAll((dpu, buffer) -> {
            if (buffer.byteSize() < length) {
                String detail = "its prepared buffer has " + buffer.byteSize() + " bytes, and the push needs " + length;
                throw new DpuException(DpuError.INVALID_BUFFER_SIZE, detail, dpu, symbol);
            }
            return buffers.register(buffer, length);
        });
        if (!flags.contains(TransferFlag.NO_RESET)) {
            prepareFor(purpose, null);
        }
        return taken;
    }

    @Override
    public final void push(Direction direction, DpuSymbol symbol, long offset, long length, TransferFlag... flags) {
        new TransferCall(this, direction, symbol, offset, length, false).movePrepared(List.of(flags));
    }

    @Override
    public final Request<Void> pushAsync(
            Direction direction, DpuSymbol symbol, long offset, long length, TransferFlag... flags) {
        return new TransferCall(this, direction, symbol, offset, length, true).movePrepared(List.of(flags));
    }

    @Override
    public final void scatterGather(
            Direction direction,
            DpuSymbol symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags) {
        new TransferCall(this, direction, symbol, offset, length, false).moveBlocks(blocks, List.of(flags));
    }

    @Override
    public final Request<Void> scatterGatherAsync(
            Direction direction,
            DpuSymbol symbol,
            long offset,
            long length,
            Function<Dpu, List<MemorySegment>> blocks,
            ScatterFlag... flags) {
        return new TransferCall(this, direction, symbol, offset, length, true).moveBlocks(blocks, List.of(flags));
    }

    @Override
    public final DpuFifo linkInputFifo(String name) {
        return new HostFifo(this, Direction.TO_DPU, name);
    }

    @Override
    public final DpuFifo linkOutputFifo(String name) {
        return new HostFifo(this, Direction.FROM_DPU, name);
    }

    @Override
    public final void push(DpuFifo fifo, TransferFlag... flags) {
        HostFifo.of(fifo, this).push(this, List.of(flags), false);
    }

    @Override
    public final Request<Void> pushAsync(DpuFifo fifo, TransferFlag... flags) {
        return HostFifo.of(fifo, this).push(this, List.of(flags), true);
    }

    @Override
    public final void launch() {
        allocation.perform(launches(false));
    }

    @Override
    public final Request<Void> launchAsync() {
        return allocation.submit(launches(true), false, () -> {});
    }

    private List<Launch> launches(boolean async) {
        allocation.checkOpen();
        dpus().forEach(dpu -> allocation.programs.of(dpu.index()));
        return parts().stream().map(part -> new Launch(allocation, part, async)).toList();
    }

    @Override
    public final DpuStatus status() {
        allocation.checkOpen();
        boolean done = true;
        boolean fault = false;
        synchronized (allocation.lock) {
            for (Part part : parts()) {
                for (SingleDpu dpu : part.dpus) {
                    done &= part.queue.launches.stream().noneMatch(launch -> launch.isUnfinishedOn(dpu));
                    fault |= dpu.lastFault != null;
                }
            }
        }
        return new DpuStatus(done, fault);
    }

    @Override
    public final void sync() {
        allocation.perform(queues().stream()
                .map(queue -> RankJob.of(queue, false, () -> {}))
                .toList());
    }

    @Override
    public final void call(DpuCallback callback, CallbackFlag... flags) {
        if (List.of(flags).contains(CallbackFlag.NONBLOCKING)) {
            throw new DpuException(DpuError.NONBLOCKING_SYNC_CALLBACK, "NONBLOCKING is for callAsync");
        }
        allocation.perform(RunningCallback.jobsFor(this, callback, List.of(flags)));
    }

    @Override
    public final Request<Void> callAsync(DpuCallback callback, CallbackFlag... flags) {
        return allocation.submit(RunningCallback.jobsFor(this, callback, List.of(flags)), false, () -> {});
    }
}
