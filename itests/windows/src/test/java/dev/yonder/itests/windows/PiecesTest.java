package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Failures.assertFails;

import dev.yonder.Pieces;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class PiecesTest {
    /** Local offset, remote offset and length of each piece, kept apart from {@link Pieces}' own arithmetic. */
    private record Layout(String name, Pieces pieces, List<long[]> parts) {
        static Layout strided(int count, long length, long localStride, long remoteStride) {
            return new Layout(
                    count + " strided pieces of " + length,
                    Pieces.strided(count, length, localStride, remoteStride),
                    LongStream.range(0, count)
                            .mapToObj(i -> new long[] {i * localStride, i * remoteStride, length})
                            .toList());
        }

        /** Pieces of random lengths, some empty, that overlap at random on both sides. */
        static Layout listed(int count, int longest) {
            SplittableRandom random = new SplittableRandom(count);
            long[] local = random.longs(count, 0, ROOM - longest).toArray();
            long[] remote = random.longs(count, 0, ROOM - longest).toArray();
            long[] lengths = random.longs(count, 0, longest).toArray();
            return new Layout(
                    count + " listed pieces",
                    Pieces.listed(local, remote, lengths),
                    IntStream.range(0, count)
                            .mapToObj(i -> new long[] {local[i], remote[i], lengths[i]})
                            .toList());
        }
    }

    private static final int ROOM = 1 << 20;
    private static final int OFFSET = 3;

    private static List<Layout> layouts() {
        return List.of(
                Layout.strided(0, 8, 8, 8),
                Layout.strided(5, 0, 8, 8),
                Layout.strided(1, 17, 0, 0),
                Layout.strided(512, 8, 8, 2048),
                Layout.strided(512, 8, 2048, 8),
                Layout.strided(40_000, 3, 5, 7),
                Layout.strided(3, 300_001, 310_000, 330_000),
                Layout.strided(10, 16, 16, 0),
                Layout.strided(10, 16, 0, 16),
                Layout.listed(7, 100),
                Layout.listed(9000, 40),
                Layout.listed(12, 200_000));
    }

    @Scenario
    void shouldMovePiecesInTheirOrderWithEveryKindOfBuffer(Rank rank) {
        try (Exposed exposed = Exposed.open(rank, Exposed.Kind.ALLOCATED, ROOM + OFFSET)) {
            boolean async = true;
            for (Buffers.Kind kind : Buffers.Kind.values()) {
                try (Buffers buffers = new Buffers(rank, kind)) {
                    assertMovesEachLayout(rank, exposed, buffers, async, kind.name());
                    async = !async;
                }
            }
        }
    }

    @Scenario
    void shouldMovePiecesInADynamicWindow(Rank rank) {
        try (Exposed exposed = Exposed.open(rank, Exposed.Kind.DYNAMIC, ROOM + OFFSET);
                Buffers buffers = new Buffers(rank, Buffers.Kind.SHARED_ARENA)) {
            assertMovesEachLayout(rank, exposed, buffers, true, "a dynamic window");
        }
    }

    private static void assertMovesEachLayout(Rank rank, Exposed exposed, Buffers buffers, boolean async, String kind) {
        Window window = exposed.window();
        MemorySegment source = buffers.copyOf(Bytes.random(1, ROOM));
        MemorySegment fetched = buffers.allocate(ROOM);
        long offset = exposed.base(rank.next()) + OFFSET;
        for (Layout layout : layouts()) {
            MemorySegment expectedThere = Bytes.zeros(ROOM + OFFSET);
            MemorySegment expectedHere = Bytes.zeros(ROOM);
            layout.parts()
                    .forEach(part -> MemorySegment.copy(source, part[0], expectedThere, OFFSET + part[1], part[2]));
            layout.parts()
                    .forEach(part ->
                            MemorySegment.copy(expectedThere, OFFSET + part[1], expectedHere, part[0], part[2]));
            exposed.memory().fill((byte) 0);
            fetched.fill((byte) 0);

            window.fence();
            if (async) {
                window.putAsync(source, layout.pieces(), rank.next(), offset).await();
                window.getAsync(fetched, layout.pieces(), rank.next(), offset).await();
            } else {
                window.put(source, layout.pieces(), rank.next(), offset);
                window.flush(rank.next());
                window.get(fetched, layout.pieces(), rank.next(), offset);
                window.flushLocal(rank.next());
            }
            assertSameBytes(expectedHere, fetched, "get of " + layout.name() + " with " + kind);
            window.fence();
            assertSameBytes(expectedThere, exposed.memory(), "put of " + layout.name() + " with " + kind);
        }
    }

    @Scenario
    void shouldMoveNoPieceWhenTheLastOneDoesNotFit(Rank rank) {
        MemorySegment source = Bytes.random(2, 64);
        try (Window window = Window.allocate(rank.communicator(), 100)) {
            window.fence();
            assertFails(OUT_OF_BOUNDS, () -> window.put(source, Pieces.strided(4, 8, 8, 31), rank.next(), 0));
            assertFails(
                    OUT_OF_BOUNDS,
                    () -> window.put(source, Pieces.strided(2, 8, 8, 8), rank.next(), Long.MAX_VALUE - 8));
            assertFails(INVALID_ARGUMENT, () -> window.put(source, Pieces.strided(4, 8, 19, 8), rank.next(), 0));
            assertFails(OUT_OF_BOUNDS, () -> window.get(source, Pieces.strided(4, 8, 8, 31), rank.next(), 0));
            assertFails(INVALID_ARGUMENT, () -> window.get(source, Pieces.strided(4, 8, 19, 8), rank.next(), 0));
            window.fence();
            assertZero(window.memory(), "the target");
            assertSameBytes(Bytes.random(2, 64), source, "the buffer");
        }
    }

    @Test
    void shouldRefusePiecesThatMakeNoSense() {
        assertFails(INVALID_ARGUMENT, () -> Pieces.strided(2, 8, -8, 8));
        assertFails(INVALID_ARGUMENT, () -> Pieces.strided(Long.MAX_VALUE, 8, 8, 8));
        assertFails(INVALID_ARGUMENT, () -> Pieces.listed(new long[1], new long[2], new long[1]));
        assertFails(INVALID_ARGUMENT, () -> Pieces.listed(new long[1], new long[1], new long[] {-1}));
    }
}
