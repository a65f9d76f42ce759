package dev.yonder.benchmarks.handles;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.handle.Handle;
import java.lang.foreign.MemorySegment;

/** The gets of a window's loop, through a handle: the same slots, the same heap buffer and the same checks. */
final class GetLoop extends Loop {
    private final Handle handle;
    private final Workload workload;
    private final long[] words;
    private final MemorySegment buffer;

    /** Takes a workload whose size is whole longs. */
    GetLoop(Handle handle, Workload workload) {
        this.handle = handle;
        this.workload = workload;
        words = new long[workload.bytes() / Long.BYTES];
        buffer = MemorySegment.ofArray(words);
    }

    @Override
    public Pattern pattern() {
        return this::run;
    }

    private void run(long first, long end) {
        for (long step = first; step < end; step++) {
            long offset = (step & (workload.slots() - 1)) * workload.bytes();
            handle.getAsync(buffer, offset).await();
            Workload.require(words[0], offset);
        }
    }

    @Override
    public void check() {
        workload.checkBuffer(buffer, steps());
    }
}
