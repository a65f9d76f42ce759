package dev.yonder.benchmarks.handles;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Pieces;
import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.handle.Handle;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Each step stamps the blocks of a {@link Scatter}, and puts them with one request and one notice. */
final class ScatterLoop extends Loop {
    private static final int PAGE = 4096;

    private final Handle handle;
    private final Pieces pieces;
    private final MemorySegment source;

    ScatterLoop(Handle handle, Scatter scatter, Arena arena) {
        this.handle = handle;
        pieces = scatter.pieces();
        source = arena.allocate(scatter.span(), PAGE);
        for (long at = 0; at < source.byteSize(); at += Long.BYTES) {
            source.set(JAVA_LONG, at, at);
        }
    }

    @Override
    public Pattern pattern() {
        return this::run;
    }

    private void run(long first, long end) {
        for (long step = first; step < end; step++) {
            for (int block = 0; block < pieces.count(); block++) {
                source.set(JAVA_LONG, pieces.localOffset(block), step);
            }
            handle.withNotice(step).putAsync(source, pieces, 0).await();
        }
    }

    /** The owner checks the data. */
    @Override
    public void check() {}
}
