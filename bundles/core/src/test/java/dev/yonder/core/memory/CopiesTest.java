package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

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

    @Test
    void shouldCopyBetweenAnyKindsOfMemoryAndStayInBounds() {
        byte[] bytes = new byte[100];
        random.nextBytes(bytes);
        try (Arena arena = Arena.ofShared()) {
            for (Kind fromKind : Kind.values()) {
                MemorySegment from = fromKind.holding(bytes, arena).asReadOnly();
                for (Kind toKind : Kind.values()) {
                    MemorySegment to = toKind.holding(new byte[100], arena);
                    int length = random.nextInt(90);
                    byte[] expected = new byte[100];
                    System.arraycopy(bytes, 3, expected, 5, length);
                    Copies.copy(from, 3, to, 5, length);
                    assertThatIndexOutOfBoundsException().isThrownBy(() -> Copies.copy(from, 93, to, 0, 8));
                    assertThatIndexOutOfBoundsException().isThrownBy(() -> Copies.copy(from, 0, to, -1, 8));
                    assertThatIllegalArgumentException().isThrownBy(() -> Copies.copy(to, 0, from, 0, 8));
                    assertThat(to.toArray(JAVA_BYTE))
                            .as("%s to %s", fromKind, toKind)
                            .isEqualTo(expected);
                }
            }
        }
    }

    @Test
    void shouldSeeAnOverlapThroughAReadOnlyViewOfAnArray() {
        MemorySegment array = MemorySegment.ofArray(new long[4]);
        MemorySegment other = MemorySegment.ofArray(new long[4]).asReadOnly();
        assertThat(Copies.overlap(array.asReadOnly(), 0, array, 7, 8)).isTrue();
        assertThat(Copies.overlap(array.asReadOnly(), 0, array, 8, 8)).isFalse();
        assertThat(Copies.overlap(array.asReadOnly(), 0, other, 0, 8)).isFalse();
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
