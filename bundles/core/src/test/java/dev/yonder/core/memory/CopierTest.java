package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.Pieces;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CopierTest {
    private static final int SHARED = (int) Copier.SHARED_FROM_BYTES;
    private static final int SIZE = 4 * SHARED;
    private static final Executor NEW_THREAD = Thread.ofPlatform().daemon()::start;

    private final Copier copier = new Copier();

    @AfterEach
    void close() {
        assertThat(CompletableFuture.runAsync(copier::close, NEW_THREAD)).succeedsWithin(Duration.ofMinutes(1));
    }

    @Test
    void shouldMatchTheJdkFromSeveralThreadsAtOnce() {
        CompletableFuture.allOf(IntStream.range(0, 3)
                        .mapToObj(seed -> CompletableFuture.runAsync(() -> check(seed, Arena.ofAuto()), NEW_THREAD))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
    }

    @Test
    void shouldCopyConfinedMemoryAlone() {
        long before = helpers();
        try (Arena arena = Arena.ofConfined()) {
            check(3, arena);
        }
        assertThat(helpers()).isEqualTo(before);
    }

    @Test
    void shouldGiveTheRightBytesWhenTheHelperCopiesSome() {
        assumeTwoCpus();
        MemorySegment source = Arena.ofAuto().allocate(SIZE + 77);
        MemorySegment destination = Arena.ofAuto().allocate(SIZE + 77);
        SplittableRandom random = new SplittableRandom(7);
        byte[] bytes = new byte[SIZE + 77];
        do {
            random.nextBytes(bytes);
            source.copyFrom(MemorySegment.ofArray(bytes));
            copier.copy(source, 0, destination, 0, bytes.length);
            assertThat(destination.mismatch(source)).isEqualTo(-1);
        } while (!copier.wasHelped() && !Thread.currentThread().isInterrupted());
    }

    @Test
    void shouldMovePiecesAsIfInTheirOrder() {
        SplittableRandom random = new SplittableRandom(8);
        MemorySegment memory = Arena.ofAuto().allocate(2 * SIZE);
        byte[] expected = new byte[2 * SIZE];
        for (int round = 0; round < 300; round++) {
            random.nextBytes(expected);
            memory.copyFrom(MemorySegment.ofArray(expected));
            Pieces pieces = randomPieces(random);
            boolean put = random.nextBoolean();
            // Most often the buffer and the pieces' memory lie apart.
            int offset = round % 5 == 0 ? random.nextInt(SIZE) : SIZE;
            for (int i = 0; i < pieces.count(); i++) {
                int local = (int) pieces.localOffset(i);
                int remote = offset + (int) pieces.remoteOffset(i);
                System.arraycopy(
                        expected, put ? local : remote, expected, put ? remote : local, (int) pieces.length(i));
            }

            copier.copy(memory, memory, offset, pieces, put);

            assertThat(memory.mismatch(MemorySegment.ofArray(expected)))
                    .as("round %d", round)
                    .isEqualTo(-1);
        }
    }

    /** On each side, the pieces overlap about half of the time. */
    private static Pieces randomPieces(SplittableRandom random) {
        int count = random.nextInt(10, 200);
        int length = SHARED / count + random.nextInt(2, 2000);
        if (random.nextBoolean()) {
            return Pieces.strided(count, length, length + random.nextInt(-2, 2), length + random.nextInt(-2, 2));
        }
        long[][] offsets = new long[2][count];
        for (long[] side : offsets) {
            Arrays.setAll(side, i -> (long) (count - 1 - i) * length);
            side[0] = random.nextBoolean() ? side[0] : side[count - 1] + random.nextInt(length);
        }
        return Pieces.listed(
                offsets[0],
                offsets[1],
                LongStream.generate(() -> length).limit(count).toArray());
    }

    /** The last chunk is the helper's first. */
    @Test
    void shouldThrowToTheCallerWhenOnlyTheLastChunkFails() {
        MemorySegment source = Arena.ofAuto().allocate(SIZE);
        MemorySegment tooShort = Arena.ofAuto().allocate(SIZE - 1);
        for (int round = 0; round < 200; round++) {
            assertThatThrownBy(() -> copier.copy(source, 0, tooShort, 0, SIZE))
                    .isInstanceOf(IndexOutOfBoundsException.class);
        }
    }

    @Test
    void shouldThrowToTheCallerWhenAnArenaClosesUnderACopyAndThenGoOn() throws InterruptedException {
        MemorySegment source = Arena.ofAuto().allocate(SIZE);
        for (int round = 0; round < 20; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment destination = arena.allocate(SIZE);
            CountDownLatch copying = new CountDownLatch(3);
            CompletableFuture<Void> copies = CompletableFuture.runAsync(
                    () -> {
                        while (true) {
                            copier.copy(source, 0, destination, 0, SIZE);
                            copying.countDown();
                        }
                    },
                    NEW_THREAD);
            copying.await();
            arena.close();
            assertThatThrownBy(copies::join).hasCauseInstanceOf(IllegalStateException.class);
        }
        check(4, Arena.ofAuto());
    }

    @Test
    void shouldEndItsHelperAtCloseAndStillCopy() {
        assumeTwoCpus();
        long before = helpers();
        check(5, Arena.ofAuto());
        assertThat(helpers()).isEqualTo(before + 1);
        copier.close();
        check(6, Arena.ofAuto());
        assertThat(helpers()).isEqualTo(before);
    }

    private static void assumeTwoCpus() {
        assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "needs hardware: two CPUs");
    }

    private static long helpers() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("yonder-copy"))
                .count();
    }

    /** Copies between random ranges of one segment, some of which overlap. */
    private void check(int seed, Arena arena) {
        SplittableRandom random = new SplittableRandom(seed);
        byte[] expected = new byte[SIZE];
        MemorySegment memory = arena.allocate(SIZE);
        for (int round = 0; round < 100; round++) {
            random.nextBytes(expected);
            MemorySegment.copy(expected, 0, memory, JAVA_BYTE, 0, SIZE);
            int length = random.nextInt(SHARED - 4096, SHARED * 3 / 2);
            int fromAt = random.nextInt(SIZE - length);
            int toAt = random.nextInt(SIZE - length);
            System.arraycopy(expected, fromAt, expected, toAt, length);
            copier.copy(memory, fromAt, memory, toAt, length);
            assertThat(memory.mismatch(MemorySegment.ofArray(expected)))
                    .as("%d bytes from %d to %d", length, fromAt, toAt)
                    .isEqualTo(-1);
        }
    }
}
