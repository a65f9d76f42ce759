package dev.yonder.services.dpu;

import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuRank;
import java.util.List;
import java.util.stream.IntStream;

/** The DPUs of one rank. */
final class SingleRank extends AbstractGroup implements DpuRank {
    final RankQueue queue;
    private final Part part;
    private final List<Dpu> dpus;

    SingleRank(Allocation allocation, RankQueue queue) {
        super(allocation);
        this.queue = queue;
        int first = allocation.device.firstDpu(queue.rank);
        List<SingleDpu> made = IntStream.range(0, allocation.device.rankSizes().get(queue.rank))
                .mapToObj(offset -> new SingleDpu(this, first + offset))
                .toList();
        part = new Part(queue, made, this);
        dpus = List.copyOf(made);
    }

    @Override
    List<Part> parts() {
        return List.of(part);
    }

    @Override
    public List<Dpu> dpus() {
        return dpus;
    }

    @Override
    public List<DpuRank> ranks() {
        return List.of(this);
    }

    @Override
    public int index() {
        return queue.rank;
    }

    @Override
    public String toString() {
        return "DpuRank[" + index() + "]";
    }
}
