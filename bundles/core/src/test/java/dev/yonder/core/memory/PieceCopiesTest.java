package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import dev.yonder.Pieces;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PieceCopiesTest {
    private static final int BYTES = 1024;

    private final SplittableRandom random = new SplittableRandom(1);

    /** Buffer and memory are one segment, so pieces overlap themselves and each other. */
    @ParameterizedTest
    @EnumSource(names = {"BYTES", "DOUBLES", "AUTOMATIC", "SHARED", "BLOCK"})
    void shouldMoveOverlappingPiecesInTheirOrder(Kind kind) {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment memory = kind.holding(new byte[BYTES], arena);
            for (int round = 0; round < 1000; round++) {
                byte[] expected = fill(memory);
                Pieces pieces = round % 3 == 0 ? listed() : strided(random.nextInt(40));
                check(memory, expected, memory, expected, pieces);
            }
        }
    }

    @Test
    void shouldMovePiecesOfABufferThatAnotherThreadCouldFree() {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment buffer = Kind.SHARED.holding(new byte[BYTES], arena);
            MemorySegment memory = Kind.BLOCK.holding(new byte[BYTES], arena);
            for (int round = 0; round < 200; round++) {
                check(
                        buffer,
                        fill(buffer),
                        memory,
                        fill(memory),
                        round % 5 == 0 ? listed() : strided(random.nextInt(20)));
            }
        }
    }

    @Test
    void shouldTouchNothingOutsideItsSegments() {
        MemorySegment word = MemorySegment.ofArray(new long[] {-1});
        MemorySegment words = MemorySegment.ofArray(new long[2]);
        Pieces two = Pieces.strided(2, 8, 8, 8);
        assertThatIndexOutOfBoundsException().isThrownBy(() -> PieceCopies.copyRun(word, words, 0, two, 0, 2, true));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> PieceCopies.copyRun(words, words, 1, two, 0, 2, true));
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> PieceCopies.copyRun(word, words.asReadOnly(), 0, Pieces.strided(2, 8, 0, 8), 0, 2, true));
        assertThat(words.toArray(JAVA_BYTE)).containsOnly(0);
    }

    private void check(
            MemorySegment buffer, byte[] bufferModel, MemorySegment memory, byte[] memoryModel, Pieces pieces) {
        boolean put = random.nextBoolean();
        int offset = random.nextInt(20);
        int first = random.nextInt(2);
        for (int piece = first; piece < pieces.count(); piece++) {
            int local = (int) pieces.localOffset(piece);
            int remote = offset + (int) pieces.remoteOffset(piece);
            if (put) {
                System.arraycopy(bufferModel, local, memoryModel, remote, (int) pieces.length(piece));
            } else {
                System.arraycopy(memoryModel, remote, bufferModel, local, (int) pieces.length(piece));
            }
        }
        assertThat(PieceCopies.copyRun(buffer, memory, offset, pieces, first, pieces.count(), put))
                .isEqualTo(pieces.count() - first);
        assertThat(buffer.toArray(JAVA_BYTE)).isEqualTo(bufferModel);
        assertThat(memory.toArray(JAVA_BYTE)).isEqualTo(memoryModel);
    }

    private Pieces strided(int length) {
        return Pieces.strided(random.nextInt(3, 20), length, random.nextInt(48), random.nextInt(48));
    }

    private Pieces listed() {
        int count = random.nextInt(2, 20);
        return Pieces.listed(
                random.longs(count, 0, 100).toArray(),
                random.longs(count, 0, 100).toArray(),
                random.longs(count, 0, 70).toArray());
    }

    private byte[] fill(MemorySegment memory) {
        byte[] bytes = new byte[BYTES];
        random.nextBytes(bytes);
        memory.copyFrom(MemorySegment.ofArray(bytes));
        return bytes;
    }
}
