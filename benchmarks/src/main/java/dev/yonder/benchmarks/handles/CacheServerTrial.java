package dev.yonder.benchmarks.handles;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Trial;
import java.util.List;

/** The server's part in a {@link HitTrial}. As in the example, none of its own threads calls Yonder while it serves. */
final class CacheServerTrial implements Trial {
    @Override
    public List<Loop> loops() {
        return List.of();
    }

    /** The cache stays open for the client's last check, and closes with the member. */
    @Override
    public String finish() {
        return "";
    }
}
