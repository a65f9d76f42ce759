package dev.yonder.core.origin;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.route.LoneRank;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;

class RoutedRegionTest {
    private final MemorySegment memory = Arena.ofAuto().allocate(24, 8);
    private final MemorySegment source = MemorySegment.ofArray(new int[] {1, 2, 3, 4});

    @Test
    void shouldAccumulatePiecesInTheirOrder() throws IOException {
        try (LoneRank rank = new LoneRank()) {
            RemoteRegion region = regionOf(rank);
            region.accumulate(source, Pieces.strided(2, 8, 8, 4), DataType.INT32, ReduceOp.SUM, 4, null);
            region.accumulate(source, Pieces.strided(4, 4, 4, 0), DataType.INT32, ReduceOp.REPLACE, 20, null);
            rank.mesh.target(0).flush();
        }
        assertThat(memory.toArray(JAVA_INT)).containsExactly(0, 1, 5, 4, 0, 4);
    }

    @Test
    void shouldAccumulateNoPieceWhenALaterOneIsWrong() throws IOException {
        memory.set(JAVA_INT, 0, 9);
        try (LoneRank rank = new LoneRank()) {
            RemoteRegion region = regionOf(rank);
            for (Pieces pieces : List.of(
                    Pieces.strided(2, 4, 4, 6),
                    Pieces.strided(2, 4, 16, 4),
                    Pieces.listed(new long[3], new long[] {0, 4, 9}, new long[] {4, 4, 4}),
                    Pieces.listed(new long[3], new long[] {0, 4, 8}, new long[] {4, 4, 6}))) {
                assertRefused(region, source, pieces);
            }
            assertRefused(region, memory, Pieces.listed(new long[] {0, 8}, new long[] {4, 12}, new long[] {4, 8}));
        }
        assertThat(memory.toArray(JAVA_INT)).containsExactly(9, 0, 0, 0, 0, 0);
    }

    private static void assertRefused(RemoteRegion region, MemorySegment buffer, Pieces pieces) {
        assertThatExceptionOfType(YonderException.class)
                .isThrownBy(() -> region.accumulate(buffer, pieces, DataType.INT32, ReduceOp.SUM, 0, null))
                .extracting(YonderException::code)
                .isEqualTo(ErrorCode.INVALID_ARGUMENT);
    }

    private RemoteRegion regionOf(LoneRank rank) {
        return rank.mesh
                .target(0)
                .region(
                        new RemoteRegion.Description(1, 0, memory.byteSize(), false, "the region"),
                        () -> new MappedRegion(memory, StripeLocks.newPrivateTable()));
    }
}
