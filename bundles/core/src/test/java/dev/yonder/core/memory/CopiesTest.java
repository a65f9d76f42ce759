package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class CopiesTest {
    private final SplittableRandom random = new SplittableRandom(1);

    @Test
    void shouldMatchTheJdkForEveryShortLengthAndOverlap() {
        for (int length = 0; length <= 72; length++) {
            for (int shift = -80; shift <= 80; shift++) {
                check(256, 88, 88 + shift, length);
            }
        }
    }

    @Test
    void shouldMatchTheJdkWhenACopyInStepsOverlaps() {
        for (int length : new int[] {(2 << 20) + 5, (16 << 20) + 5}) {
            check(length + 16, 8, 3, length);
            check(length + 16, 3, 8, length);
        }
    }

    private void check(int size, int fromAt, int toAt, int length) {
        byte[] expected = new byte[size];
        random.nextBytes(expected);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocateFrom(JAVA_BYTE, expected);
            System.arraycopy(expected, fromAt, expected, toAt, length);
            Copies.copy(memory, fromAt, memory, toAt, length);
            assertThat(memory.mismatch(MemorySegment.ofArray(expected)))
                    .as("%d bytes from %d to %d", length, fromAt, toAt)
                    .isEqualTo(-1);
        }
    }
}
