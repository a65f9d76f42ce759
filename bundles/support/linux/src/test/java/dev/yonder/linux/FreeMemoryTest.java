package dev.yonder.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.yonder.linux.MemoryLimits.Limit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FreeMemoryTest {
    private static final long MIB = 1 << 20;

    private static List<Limit> group(long bytes, long free) {
        return List.of(
                new Limit(null, "MemTotal", 1L << 50, 1L << 49), new Limit(Path.of("/job"), "memory.max", bytes, free));
    }

    @Test
    void shouldNameTheTightestLimitAndTheRoomThatTheWholeAllocationHad() {
        assertThatIOException()
                .isThrownBy(() -> FreeMemory.allowance(group(1024 * MIB, 148 * MIB), 200 * MIB, 50 * MIB))
                .withMessage("209715200 bytes are needed, and the control group's limit of 1073741824 bytes"
                        + " (memory.max of /job) has room for only 157286400");
    }

    @Test
    void shouldLeaveHalfOfTheSpareToSmallAllocations() throws IOException {
        assertThatIOException().isThrownBy(() -> FreeMemory.allowance(group(1024 * MIB, 48 * MIB), 5 * MIB, 4 * MIB));
        assertThat(FreeMemory.allowance(group(1024 * MIB, 28 * MIB), 4 * MIB, 0))
                .isEqualTo(MIB);
        assertThatIOException().isThrownBy(() -> FreeMemory.allowance(group(1024 * MIB, 24 * MIB), 1, 0));
    }

    /** The worst order: all ranks read the limit, and then all touch their steps. */
    @ParameterizedTest
    @CsvSource({"2, 512", "16, 2048", "128, 16384", "256, 524288"})
    void shouldKeepRanksThatAllocateTogetherWithinTheLimit(int ranks, long limitMib) {
        long limit = limitMib * MIB;
        long each = limit / ranks + MIB;
        long[] touched = new long[ranks];
        int refused = 0;
        while (refused == 0) {
            List<Limit> reading = group(limit, limit - Arrays.stream(touched).sum());
            for (int rank = 0; rank < ranks; rank++) {
                try {
                    touched[rank] += Math.min(each - touched[rank], FreeMemory.allowance(reading, each, touched[rank]));
                } catch (IOException _) {
                    refused++;
                }
            }
            assertThat(Arrays.stream(touched).sum()).isLessThan(limit);
        }
    }
}
