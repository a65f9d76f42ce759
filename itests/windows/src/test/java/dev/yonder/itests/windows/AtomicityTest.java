package dev.yonder.itests.windows;

import static dev.yonder.DataType.INT64;
import static dev.yonder.DataType.UINT8;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.window.LockType.SHARED;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** All five ranks aim at rank 0, so in a mixed job its own thread, shm and TCP meet on the same elements. */
class AtomicityTest {
    @Scenario(ranks = 5)
    void shouldHandOutEachTicketOnceToRanksAndThreads(Rank rank) {
        int each = 100;
        for (Exposed.Kind kind : Exposed.Kind.values()) {
            try (Exposed exposed = Exposed.open(rank, kind, 8);
                    Epoch _ = exposed.window().lockAll()) {
                long[] mine = new long[3 * each];
                Task.inParallel(Thread.ofPlatform(), 3, thread -> {
                    for (int i = 0; i < each; i++) {
                        mine[thread * each + i] = exposed.window().fetchAndAdd(0, exposed.base(0), 1);
                    }
                });
                assertEachOnce(rank, mine);
            }
        }
    }

    private static void assertEachOnce(Rank rank, long[] mine) {
        long[] all = new long[mine.length * rank.size()];
        rank.communicator().allgather(longs(mine), longs(all));
        Arrays.sort(all);
        assertArrayEquals(LongStream.range(0, all.length).toArray(), all);
    }

    @Scenario(ranks = 5)
    void shouldLoseNoUpdateWhenVectorsAndSingleAtomicsMeet(Rank rank) {
        int elements = 20_000;
        MemorySegment ones = longs(LongStream.generate(() -> 1).limit(elements).toArray());
        long[] added = new long[elements];
        SplittableRandom random = new SplittableRandom(rank.id());
        try (Window window = Window.allocate(rank.communicator(), ones.byteSize())) {
            window.fence();
            // The barrier in each round keeps fast and slow routes at work together.
            for (int round = 0; round < 10; round++) {
                Request<Void> vector = window.accumulateAsync(ones, INT64, SUM, 0, 0);
                for (int i = 0; i < 40 || !vector.isDone(); i++) {
                    int first = random.nextInt(elements - 700);
                    int count = random.nextInt(1, 700);
                    window.accumulate(ones.asSlice(0, count * 8L), INT64, SUM, 0, first * 8L);
                    window.fetchAndAdd(0, first * 8L, 3);
                    added[first] += 3;
                    IntStream.range(first, first + count).forEach(element -> added[element]++);
                }
                Arrays.setAll(added, element -> added[element] + 1);
                rank.barrier();
            }
            window.fence();
            rank.communicator().allreduce(longs(added), longs(added), INT64, SUM);
            if (rank.id() == 0) {
                assertSameBytes(longs(added), window.memory(), "the sums");
            }
        }
    }

    @Scenario(ranks = 5)
    void shouldExcludeRemoteAccumulatesFromADirectRanksAtomics(Rank rank) {
        int elements = 512;
        MemorySegment ones = longs(LongStream.generate(() -> 1).limit(elements).toArray());
        try (Window window = Window.allocate(rank.communicator(), ones.byteSize() + 8)) {
            window.fence();
            long singles = 0;
            if (rank.id() == 1) {
                for (int i = 0; i < 3000; i++) {
                    window.accumulate(ones, INT64, SUM, 0, 0);
                }
                window.fetchAndAdd(0, ones.byteSize(), 1);
            }
            for (; window.fetchAndAdd(0, ones.byteSize(), 0) == 0; singles++) {
                window.fetchAndAdd(0, singles % elements * 8, 1);
            }
            window.fence();
            long expected = 3000L * elements + rank.communicator().allreduce(singles, SUM);
            if (rank.id() == 0) {
                assertEquals(
                        expected,
                        LongStream.of(window.memory().toArray(JAVA_LONG)).sum() - 1);
            }
        }
    }

    @Scenario(ranks = 5)
    void shouldLeaveTheNeighboursOfANarrowElementAlone(Rank rank) {
        int rounds = 3001;
        try (Window window = Window.allocate(rank.communicator(), 8)) {
            window.fence();
            for (int i = 0; i < rounds; i++) {
                window.fetchIntegerAsync(AtomicOp.ADD, UINT8, 0, rank.id(), 1);
                window.fetchIntegerAsync(AtomicOp.SUBTRACT, DataType.INT16, 0, 6, 1);
            }
            window.fence();
            for (int origin = 0; rank.id() == 0 && origin < 5; origin++) {
                assertEquals((byte) rounds, window.memory().get(JAVA_BYTE, origin));
                assertEquals(-5L * rounds, Reference.read(window.memory(), 6, DataType.INT16));
            }
        }
    }

    @Scenario(ranks = 5)
    void shouldLetOneCompareAndSwapWinEachValue(Rank rank) {
        long[] won = new long[60];
        try (Window window = Window.allocate(rank.communicator(), 8);
                Epoch _ = window.lockAll()) {
            long guess = 0;
            for (int wins = 0; wins < won.length; ) {
                long seen = window.compareAndSwap(0, 0, guess, guess + 1);
                if (seen == guess) {
                    won[wins++] = guess++;
                } else {
                    guess = seen;
                }
            }
            assertEachOnce(rank, won);
        }
    }

    @Scenario(ranks = 5)
    void shouldConserveTokensThatRanksSwapInBulk(Rank rank) {
        int elements = 10_000;
        long[] hand =
                LongStream.range(0, elements).map(i -> token(rank.id() + 1, i)).toArray();
        try (Window window = Window.allocate(rank.communicator(), elements * 8L)) {
            window.memory()
                    .copyFrom(longs(
                            LongStream.range(0, elements).map(i -> token(0, i)).toArray()));
            window.fence();
            for (int round = 0; round < 30; round++) {
                window.getAndAccumulateAsync(longs(hand.clone()), longs(hand), INT64, REPLACE, 0, 0)
                        .await();
            }
            window.fence();
            long[] hands = new long[5 * elements];
            rank.communicator().allgather(longs(hand), longs(hands));
            for (int i = 0; rank.id() == 0 && i < elements; i++) {
                long element = i;
                LongStream held = LongStream.range(0, 5).map(holder -> hands[(int) (holder * elements + element)]);
                assertArrayEquals(
                        LongStream.range(0, 6)
                                .map(owner -> token(owner, element))
                                .toArray(),
                        LongStream.concat(held, LongStream.of(longAt(window.memory(), i * 8L)))
                                .sorted()
                                .toArray());
            }
        }
    }

    /** Has its owner in both halves, so that a torn one is no token. */
    private static long token(long owner, long element) {
        return owner << 56 | element << 8 | owner;
    }

    @Scenario
    void shouldApplyOneOriginsAtomicsAndAccumulatesInOrderWithoutAFlush(Rank rank) {
        int elements = 40_000;
        long last = (elements - 1) * 8L;
        int target = rank.next();
        try (Window window = Window.allocate(rank.communicator(), elements * 8L);
                Buffers buffers = new Buffers(rank, Buffers.Kind.YONDER_ARENA);
                Epoch _ = window.lock(SHARED, target)) {
            for (long round = 1; round <= 20; round++) {
                long[] values = new long[elements];
                Arrays.fill(values, round);
                MemorySegment seen = longs(0);
                window.accumulate(
                        round % 2 == 0 ? longs(values) : buffers.copyOf(longs(values)), INT64, REPLACE, target, 0);
                window.accumulate(longs(10), INT64, ReduceOp.PRODUCT, target, last);
                Request<Long> added = window.fetchIntegerAsync(AtomicOp.ADD, INT64, target, last, 3);
                window.getAndAccumulate(longs(2), seen, INT64, ReduceOp.PRODUCT, target, last);
                assertEquals((round * 10 + 3) * 2, window.fetchAndAdd(target, last, 0));
                assertEquals(round * 10, added.await());
                window.flushLocal(target);
                assertEquals(round * 10 + 3, longAt(seen, 0));
            }
        }
    }
}
