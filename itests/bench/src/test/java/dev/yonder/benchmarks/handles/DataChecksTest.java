package dev.yonder.benchmarks.handles;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.yonder.Pieces;
import dev.yonder.benchmarks.rma.Workload;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

/** The checks of the benchmarks of open handles pass on right data, and fail on wrong data. */
class DataChecksTest {
    private static final int BYTES = 64;

    @Test
    void shouldFindAnyWrongLongOfAScatteredPut() {
        Scatter scatter = new Scatter(8, BYTES);
        MemorySegment target = MemorySegment.ofArray(new long[(int) scatter.span() / Long.BYTES]);
        Pieces pieces = scatter.pieces();
        for (int block = 0; block < pieces.count(); block++) {
            for (long at = 0; at < BYTES; at += Long.BYTES) {
                target.set(JAVA_LONG, pieces.remoteOffset(block) + at, at == 0 ? 4 : pieces.localOffset(block) + at);
            }
        }
        scatter.checkTarget(target, 5);

        for (long at = 0; at < scatter.span(); at += Long.BYTES) {
            long right = target.get(JAVA_LONG, at);
            target.set(JAVA_LONG, at, right + 1);
            assertThatIllegalStateException().isThrownBy(() -> scatter.checkTarget(target, 5));
            target.set(JAVA_LONG, at, right);
        }
    }

    @Test
    void shouldFindAWrongByteOfACachedBlock() {
        byte[][] blocks = {BlockLoop.contentOf(0, BYTES), BlockLoop.contentOf(1, BYTES)};
        BlockLoop loop = new BlockLoop(
                key -> MemorySegment.ofArray(blocks[key]), new Workload(Workload.Kind.GET, BYTES, blocks.length, 1));
        loop.check();

        blocks[1][BYTES - 1]++;

        assertThatIllegalStateException().isThrownBy(loop::check).withMessageContaining("block 1");
    }
}
