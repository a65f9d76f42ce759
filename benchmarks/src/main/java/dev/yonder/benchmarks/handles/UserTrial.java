package dev.yonder.benchmarks.handles;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Trial;
import dev.yonder.handle.Handle;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Runs a loop on the handle of an {@link OwnerTrial}, and ends each round with a notice. */
record UserTrial(Handle handle, Loop loop) implements Trial {
    @Override
    public List<Loop> loops() {
        return List.of(loop);
    }

    @Override
    public void endRound(long nanos) {
        handle.withNotice(OwnerTrial.END_OF_ROUND)
                .putAsync(MemorySegment.ofArray(new byte[0]), 0)
                .await();
    }

    @Override
    public String finish() {
        loop.check();
        return handle.peer().transport();
    }
}
