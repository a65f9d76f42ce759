package dev.yonder.core.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Pieces;
import java.util.BitSet;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class PieceOverlapTest {
    @Test
    void shouldAgreeWithMarkingEveryByte() {
        SplittableRandom random = new SplittableRandom(Long.getLong("yonder.test.seed", 1));
        PieceOverlap overlap = new PieceOverlap();
        for (int round = 0; round < 5000; round++) {
            int count = random.nextInt(6);
            Pieces pieces = round % 4 == 0
                    ? Pieces.strided(count, random.nextInt(4), random.nextInt(5), random.nextInt(5))
                    : Pieces.listed(
                            random.longs(count, 0, 20).toArray(),
                            random.longs(count, 0, 20).toArray(),
                            random.longs(count, 0, 5).toArray());

            for (boolean remote : new boolean[] {false, true, true}) {
                BitSet written = new BitSet();
                for (int i = 0; i < count; i++) {
                    int start = (int) (remote ? pieces.remoteOffset(i) : pieces.localOffset(i));
                    written.set(start, start + (int) pieces.length(i));
                }
                assertThat(overlap.overlaps(pieces, remote))
                        .as("round %d", round)
                        .isEqualTo(written.cardinality() < pieces.byteSize());
            }
        }
    }
}
