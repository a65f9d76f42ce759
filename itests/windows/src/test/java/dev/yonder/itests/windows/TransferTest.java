package dev.yonder.itests.windows;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.assertZero;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.LongStream;

class TransferTest {
    private static final int GUARD = 64;
    private static final long LARGEST = (9 << 20) + 3;
    /** Each side of every size at which an implementation is likely to change its method. */
    private static final long[] SIZES = LongStream.concat(
                    LongStream.of(1, 8, 128, 8 << 10, 32 << 10, 64 << 10, 1 << 20, 4 << 20)
                            .flatMap(size -> LongStream.of(size - 1, size, size + 1)),
                    LongStream.of(LARGEST))
            .toArray();

    @Scenario
    void shouldMoveEverySizeWithEveryKindOfBuffer(Rank rank) {
        MemorySegment pool = Bytes.random(1, LARGEST + 1024);
        try (Exposed exposed = Exposed.open(rank, Exposed.Kind.ALLOCATED, LARGEST + 2 * GUARD)) {
            for (Buffers.Kind kind : Buffers.Kind.values()) {
                try (Buffers buffers = new Buffers(rank, kind)) {
                    assertMovesEverySize(rank, exposed, buffers, pool, kind.name());
                }
            }
        }
    }

    @Scenario
    void shouldMoveEverySizeInEveryKindOfWindow(Rank rank) {
        MemorySegment pool = Bytes.random(2, LARGEST + 1024);
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, LARGEST + 2 * GUARD);
                    Buffers buffers = new Buffers(rank, Buffers.Kind.YONDER_ARENA)) {
                assertMovesEverySize(rank, exposed, buffers, pool, kind.name());
            }
        }
    }

    /** Each rank puts to the next and gets the same bytes back, at odd offsets between guards that must stay zero. */
    private static void assertMovesEverySize(
            Rank rank, Exposed exposed, Buffers buffers, MemorySegment pool, String kind) {
        Window window = exposed.window();
        MemorySegment sources = buffers.copyOf(pool);
        MemorySegment destinations = buffers.allocate(LARGEST + 2 * GUARD);
        for (int i = 0; i < SIZES.length; i++) {
            long size = SIZES[i];
            long start = GUARD - i % 5L;
            String what = size + " bytes with " + kind;
            MemorySegment source = sources.asSlice(i * 7L + rank.id(), size);
            MemorySegment exposedPart =
                    exposed.memory().asSlice(0, size + 2 * GUARD).fill((byte) 0);
            MemorySegment fetchedPart =
                    destinations.asSlice(0, size + 2 * GUARD).fill((byte) 0);
            long offset = exposed.base(rank.next()) + start;
            rank.barrier();
            try (Epoch _ = window.lock(SHARED, rank.next())) {
                if (i % 2 == 0) {
                    window.put(source, rank.next(), offset);
                    window.flush(rank.next());
                    window.getAsync(fetchedPart.asSlice(start, size), rank.next(), offset)
                            .await();
                } else {
                    window.putAsync(source, rank.next(), offset).await();
                    window.get(fetchedPart.asSlice(start, size), rank.next(), offset);
                }
            }
            assertBetweenGuards(source, fetchedPart, start, "get of " + what);
            rank.barrier();
            assertBetweenGuards(pool.asSlice(i * 7L + rank.previous(), size), exposedPart, start, "put of " + what);
        }
    }

    private static void assertBetweenGuards(MemorySegment expected, MemorySegment whole, long start, String what) {
        assertZero(whole.asSlice(0, start), "before the " + what);
        assertSameBytes(expected, whole.asSlice(start, expected.byteSize()), what);
        assertZero(whole.asSlice(start + expected.byteSize()), "after the " + what);
    }

    @Scenario(ranks = 1)
    void shouldMoveEverySizeToItself(Rank rank) {
        try (Exposed exposed = Exposed.open(rank, Exposed.Kind.ALLOCATED, LARGEST + 2 * GUARD);
                Buffers buffers = new Buffers(rank, Buffers.Kind.HEAP_BYTES)) {
            assertMovesEverySize(rank, exposed, buffers, Bytes.random(3, LARGEST + 1024), "one rank");
        }
    }

    @Scenario
    void shouldPutFromAReadOnlyMappedFile(Rank rank) throws IOException {
        int size = 300_001;
        try (Arena arena = Arena.ofShared();
                Window window = Window.allocate(rank.communicator(), size)) {
            MemorySegment file = Buffers.mapReadOnly(rank, Bytes.random(rank.id(), size), arena);
            window.fence();
            window.put(file.asSlice(0, 9), rank.next(), 0);
            window.put(file.asSlice(9), rank.next(), 9);
            window.fence();
            assertSameBytes(Bytes.random(rank.previous(), size), window.memory(), "the file's bytes");
        }
    }

    @Scenario
    void shouldTakeWindowMemoryAsSourceAndDestination(Rank rank) {
        long third = 200_000;
        try (Window window = Window.allocate(rank.communicator(), 3 * third)) {
            MemorySegment own = window.memory();
            own.copyFrom(Bytes.random(rank.id(), third));
            window.fence();
            window.put(own.asSlice(0, third), rank.next(), third);
            window.get(own.asSlice(2 * third), rank.next(), 0);
            window.fence();
            assertSameBytes(Bytes.random(rank.previous(), third), own.asSlice(third, third), "put");
            assertSameBytes(Bytes.random(rank.next(), third), own.asSlice(2 * third), "get");
        }
    }

    @Scenario
    void shouldBeDoneWithConfinedBuffersWhenTheCallReturns(Rank rank) {
        for (int size : new int[] {8, 5000, 3 << 20}) {
            try (Window window = Window.allocate(rank.communicator(), size)) {
                window.fence();
                try (Arena arena = Arena.ofConfined()) {
                    MemorySegment source = arena.allocate(size).copyFrom(Bytes.random(rank.id(), size));
                    window.put(source, rank.next(), 0);
                    source.fill((byte) 0);
                }
                window.fence();
                assertSameBytes(Bytes.random(rank.previous(), size), window.memory(), "a confined source");
                try (Arena arena = Arena.ofConfined()) {
                    MemorySegment destination = arena.allocate(size);
                    window.get(destination, rank.next(), 0);
                    assertSameBytes(Bytes.random(rank.id(), size), destination, "a confined destination");
                }
            }
        }
    }

    @Scenario
    void shouldFreeBuffersAtALocalFlush(Rank rank) {
        int size = 150_000;
        int rounds = 8;
        for (Buffers.Kind kind : List.of(Buffers.Kind.HEAP_BYTES, Buffers.Kind.YONDER_ARENA)) {
            try (Window window = Window.allocate(rank.communicator(), (long) size * rounds);
                    Buffers buffers = new Buffers(rank, kind);
                    Epoch _ = window.lockAll()) {
                MemorySegment buffer = buffers.allocate(size);
                for (long round = 0; round < rounds; round++) {
                    window.put(buffer.copyFrom(Bytes.random(round, size)), rank.next(), round * size);
                    window.flushLocal(rank.next());
                }
                buffer.fill((byte) 0);
                window.flushAll();
                for (long round = 0; round < rounds; round++) {
                    window.get(buffer, rank.next(), round * size);
                    window.flushLocalAll();
                    assertSameBytes(Bytes.random(round, size), buffer, kind + ", round " + round);
                }
            }
        }
    }

    @Scenario
    void shouldMakeAPutVisibleToThirdRanksWhenItsRequestEnds(Rank rank) {
        int size = 400_000;
        try (Window window = Window.allocate(rank.communicator(), size);
                Epoch _ = window.lockAll()) {
            for (int round = 0; round < 12; round++) {
                int target = (round + 1) % 3;
                if (rank.id() == round % 3) {
                    assertNull(window.putAsync(Bytes.random(round, size), target, 0)
                            .await());
                }
                rank.barrier();
                MemorySegment seen = Bytes.zeros(size);
                window.getAsync(seen, target, 0).await();
                assertSameBytes(Bytes.random(round, size), seen, "round " + round);
                rank.barrier();
            }
        }
    }

    @Scenario
    void shouldTakeMoreOperationsBetweenFlushesThanAnyQueueHolds(Rank rank) {
        int count = 100_000;
        MemorySegment data = Bytes.random(rank.id(), count * 8L);
        MemorySegment fetched = Bytes.zeros(count * 8L);
        try (Window window = Window.allocate(rank.communicator(), count * 8L)) {
            window.fence();
            for (long at = 0; at < data.byteSize(); at += 8) {
                window.put(data.asSlice(at, 8), rank.next(), at);
            }
            window.fence();
            assertSameBytes(Bytes.random(rank.previous(), count * 8L), window.memory(), "puts");
            for (long at = 0; at < data.byteSize(); at += 8) {
                window.get(fetched.asSlice(at, 8), rank.next(), at);
            }
            window.fence();
            assertSameBytes(data, fetched, "gets");
        }
    }

    @Scenario
    void shouldNotDeadlockWhenAllRanksFloodEachOtherBothWays(Rank rank) {
        long part = 2 << 20;
        MemorySegment data = Bytes.random(5, part);
        try (Window window = Window.allocate(rank.communicator(), 4 * part)) {
            window.memory().asSlice(3 * part).copyFrom(data);
            MemorySegment fetched = Bytes.zeros(12 * part);
            window.fence();
            for (int i = 0; i < 12; i++) {
                window.put(data, i % 3, rank.id() * part);
                window.get(fetched.asSlice(i * part, part), i % 3, 3 * part);
            }
            window.fence();
            for (int i = 0; i < 12; i++) {
                assertSameBytes(data, fetched.asSlice(i * part, part), "get " + i);
                assertSameBytes(data, window.memory().asSlice(i % 3 * part, part), "put " + i);
            }
        }
    }

    @Scenario
    void shouldFlushWhatOtherThreadsIssued(Rank rank) {
        long part = 40_000;
        int threads = 8;
        MemorySegment data = Bytes.random(6, part * threads);
        for (Thread.Builder builder : List.of(Thread.ofPlatform(), Thread.ofVirtual())) {
            try (Window window = Window.allocate(rank.communicator(), part * threads);
                    Epoch _ = window.lockAll()) {
                Task.inParallel(builder, threads, thread -> {
                    for (long at = thread * part; at < (thread + 1) * part; at += 100) {
                        window.put(data.asSlice(at, 100), rank.next(), at);
                    }
                });
                window.flush(rank.next());
                rank.barrier();
                window.sync();
                assertSameBytes(data, window.memory(), "the threads' puts");
            }
        }
    }

    @Scenario
    void shouldFlushAnInterruptedThreadAndLeaveItInterrupted(Rank rank) {
        MemorySegment data = Bytes.random(7, 2 << 20);
        try (Window window = Window.allocate(rank.communicator(), data.byteSize());
                Epoch _ = window.lockAll()) {
            Thread.currentThread().interrupt();
            window.put(data, rank.next(), 0);
            window.flush(rank.next());
            rank.barrier();
            assertTrue(Thread.interrupted());
            assertSameBytes(data, window.memory(), "the put");
        }
    }

    @Scenario(
            ranks = 1,
            on = {Configuration.SHM, Configuration.SHM_RING})
    void shouldMoveAWindowsOwnBytesByLessThanTheirLengthAndRefuseToAccumulateThem(Rank rank) {
        long length = 5 << 20;
        MemorySegment data = Bytes.random(1, length);
        try (Window window = Window.allocate(rank.communicator(), length + 16);
                Epoch _ = window.lockAll()) {
            MemorySegment memory = window.memory().copyFrom(data);
            window.putAsync(memory.asSlice(0, length), 0, 8).await();
            window.getAsync(memory.asSlice(16), 0, 8).await();
            assertSameBytes(data, memory.asSlice(16), "after two moves");
            assertFails(
                    ErrorCode.INVALID_ARGUMENT,
                    () -> window.accumulate(memory.asSlice(0, 16), DataType.INT64, ReduceOp.SUM, 0, 8));
        }
    }
}
