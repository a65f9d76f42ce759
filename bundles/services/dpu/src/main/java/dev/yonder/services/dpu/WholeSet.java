package dev.yonder.services.dpu;

import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuRank;
import dev.yonder.dpu.DpuSet;
import java.util.List;

/** All the DPUs of an allocation. */
final class WholeSet extends AbstractGroup implements DpuSet {
    private final List<DpuRank> ranks;
    private final List<Part> parts;
    private final List<Dpu> dpus;

    WholeSet(Allocation allocation) {
        super(allocation);
        List<SingleRank> made = allocation.queues.stream()
                .map(queue -> new SingleRank(allocation, queue))
                .toList();
        ranks = List.copyOf(made);
        parts = made.stream().map(rank -> rank.parts().getFirst()).toList();
        dpus = made.stream().flatMap(rank -> rank.dpus().stream()).toList();
    }

    @Override
    List<Part> parts() {
        return parts;
    }

    @Override
    public List<Dpu> dpus() {
        return dpus;
    }

    @Override
    public List<DpuRank> ranks() {
        return ranks;
    }

    @Override
    public String backend() {
        return allocation.backend.name;
    }

    @Override
    public void close() {
        allocation.close();
    }

    @Override
    public void abandon() {
        allocation.abandonAndWait();
    }

    @Override
    public String toString() {
        return "DpuSet[" + dpus.size() + " DPUs in " + ranks.size() + " ranks on " + backend() + "]";
    }
}
