package dev.yonder.benchmarks.handles;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Trial;
import dev.yonder.benchmarks.rma.Workload;
import java.util.List;

/** Fills the example's cache by reading each block once, and then requires every read to be a hit. */
final class HitTrial implements Trial {
    private final CacheExample client;
    private final Loop loop;
    private final long misses;

    HitTrial(CacheExample client, Workload workload) {
        this.client = client;
        loop = new BlockLoop(client::read, workload);
        loop.check();
        misses = client.misses();
    }

    @Override
    public List<Loop> loops() {
        return List.of(loop);
    }

    @Override
    public String finish() {
        loop.check();
        Workload.require(client.misses(), misses);
        return client.transport();
    }
}
