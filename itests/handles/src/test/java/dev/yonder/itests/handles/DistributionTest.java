package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.LIMIT_EXCEEDED;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.handle.Distribution;
import dev.yonder.handle.Region;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class DistributionTest {
    @Test
    void shouldPlaceEveryElementAsTheModelDoes() {
        for (int seed = 0; seed < 2000; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            int ranks = 1 + random.nextInt(7);
            RandomMap model =
                    RandomMap.make(random, seed % RandomMap.KINDS, ranks, random.nextInt(seed % 3 == 0 ? 8 : 700));
            Distribution map = model.distribution();
            String what = "seed " + seed + ": " + map;
            assertEquals(model.owners().size(), map.elements(), what);
            for (int rank = 0; rank < ranks; rank++) {
                int[] held = model.elementsOn(rank);
                assertEquals(held.length, map.elementsOn(rank), what);
                for (int index = 0; index < held.length; index++) {
                    int element = held[index];
                    assertEquals(rank, map.rankOf(element), what);
                    assertEquals(index, map.localIndexOf(element), what);
                    int inBlock = (int) map.blockEnd(element) - element;
                    assertTrue(inBlock > 0 && held[index + inBlock - 1] == element + inBlock - 1, what);
                }
            }
        }
    }

    @Test
    void shouldNotOverflowAtTheLargestIndex() {
        long last = Long.MAX_VALUE - 1;
        for (Distribution map : new Distribution[] {
            Distribution.block(3, Long.MAX_VALUE),
            Distribution.cyclic(3, Long.MAX_VALUE, 1000),
            Distribution.cyclic(3, Long.MAX_VALUE, last)
        }) {
            assertEquals(Long.MAX_VALUE, map.elementsOn(0) + map.elementsOn(1) + map.elementsOn(2));
            assertEquals(map.elementsOn(map.rankOf(last)) - 1, map.localIndexOf(last));
            assertEquals(Long.MAX_VALUE, map.blockEnd(last));
        }
        assertEquals(2, new Region(0, Long.MAX_VALUE, last).count());
    }

    @Test
    void shouldCompareByBlocks() {
        Distribution listed = Distribution.listed(2, new long[] {2, 0, 1}, new int[] {0, 0, 1});
        assertEquals(Distribution.block(2, 3), listed);
        assertEquals(Distribution.block(2, 3).hashCode(), listed.hashCode());
        assertNotEquals(Distribution.custom(2, 3, 2, block -> 1 - (int) block), listed);
        assertNotEquals(Distribution.cyclic(2, 3, 1), listed);
    }

    @Test
    void shouldRefuseWhatMakesNoSense() {
        assertFails(INVALID_ARGUMENT, () -> Distribution.block(0, 1));
        assertFails(INVALID_ARGUMENT, () -> Distribution.block(1, -1));
        assertFails(INVALID_ARGUMENT, () -> Distribution.cyclic(1, 1, 0));
        assertFails(INVALID_ARGUMENT, () -> Distribution.custom(2, 4, 1, block -> (int) block));
        assertFails(LIMIT_EXCEEDED, () -> Distribution.custom(2, 1L << 40, 1, _ -> 0));
        assertFails(INVALID_ARGUMENT, () -> Distribution.listed(1, new long[] {1}, new int[0]));
        assertFails(INVALID_ARGUMENT, () -> Distribution.listed(1, new long[] {-1}, new int[1]));
        assertFails(INVALID_ARGUMENT, () -> Distribution.listed(1, new long[] {Long.MAX_VALUE, 1}, new int[2]));
        assertFails(OUT_OF_BOUNDS, () -> Distribution.block(2, 4).rankOf(4));
        assertFails(OUT_OF_BOUNDS, () -> Distribution.block(2, 4).elementsOn(2));
        assertFails(INVALID_ARGUMENT, () -> new Region(-1, 1, 1));
        assertFails(INVALID_ARGUMENT, () -> new Region(2, 1, 1));
        assertFails(INVALID_ARGUMENT, () -> new Region(0, 1, 0));
    }
}
