package dev.yonder.services.dpu;

import dev.yonder.Request;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuRank;
import dev.yonder.dpu.DpuStatistics;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One DPU. */
final class SingleDpu extends AbstractGroup implements Dpu {
    /** The fault of its last launch, or null. */
    volatile @Nullable LaunchFault lastFault;

    volatile @Nullable DpuStatistics lastStatistics;

    private final SingleRank rank;
    private final int index;

    record LaunchFault(DpuError error, String detail) {}

    SingleDpu(SingleRank rank, int index) {
        super(rank.allocation);
        this.rank = rank;
        this.index = index;
    }

    @Override
    List<Part> parts() {
        return List.of(new Part(rank.queue, List.of(this), this));
    }

    @Override
    public List<Dpu> dpus() {
        return List.of(this);
    }

    @Override
    public List<DpuRank> ranks() {
        return List.of(rank);
    }

    @Override
    public int index() {
        return index;
    }

    @Override
    public DpuRank rank() {
        return rank;
    }

    @Override
    public void copyFrom(DpuSymbol symbol, long offset, MemorySegment destination) {
        new TransferCall(this, Direction.FROM_DPU, symbol, offset, destination.byteSize(), false)
                .moveBuffer(Transfer.Kind.COPY, destination, List.of());
    }

    @Override
    public Request<Void> copyFromAsync(DpuSymbol symbol, long offset, MemorySegment destination) {
        return new TransferCall(this, Direction.FROM_DPU, symbol, offset, destination.byteSize(), true)
                .moveBuffer(Transfer.Kind.COPY, destination, List.of());
    }

    @Override
    public String log() {
        program();
        AtomicReference<String> text = new AtomicReference<>("");
        allocation.perform(List.of(RankJob.of(
                rank.queue,
                false,
                () -> text.set(allocation.callDriver(driver -> driver.log(allocation.device, index))))));
        return Objects.requireNonNull(text.get());
    }

    @Override
    public Optional<DpuException> fault() {
        return Optional.ofNullable(lastFault).map(last -> new DpuException(last.error, last.detail, index, null));
    }

    @Override
    public Optional<DpuStatistics> statistics() {
        return Optional.ofNullable(lastStatistics);
    }

    void forgetLastLaunch() {
        lastFault = null;
        lastStatistics = null;
    }

    @Override
    public String toString() {
        return "Dpu[" + index + "]";
    }
}
