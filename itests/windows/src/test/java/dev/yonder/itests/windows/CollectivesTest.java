package dev.yonder.itests.windows;

import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.DataType.INT32;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.Group;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Signals;
import dev.yonder.harness.Task;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

class CollectivesTest {
    /** Runs the check on the first 1, 2, 3, 4 and 5 ranks, numbered backwards. */
    private static void forEachSize(Rank rank, Consumer<Communicator> check) {
        for (int size = 1; size <= rank.size(); size++) {
            Communicator part = rank.communicator().split(rank.id() < size ? 0 : 1, -rank.id());
            if (rank.id() < size) {
                assertEquals(size, part.size());
                assertEquals(size - 1 - rank.id(), part.rank());
                check.accept(part);
            }
        }
    }

    @Scenario(ranks = 5)
    void shouldLetNoMemberLeaveACollectiveBeforeAllHaveEntered(Rank rank) {
        List<Consumer<Communicator>> collectives = List.of(
                Communicator::barrier, members -> members.broadcast(longs(0), 0), members -> members.allreduce(1, SUM));
        forEachSize(rank, members -> {
            for (int i = 0; i < collectives.size(); i++) {
                String name = "entering-" + members.size() + "-" + i;
                Consumer<Communicator> collective = collectives.get(i);
                int late = members.size() - 1;
                if (members.rank() == late) {
                    IntStream.range(0, late).forEach(early -> Signals.await(rank, name + "-" + early));
                    collective.accept(members);
                } else {
                    Task early = Task.start(() -> collective.accept(members)).awaitParked();
                    assertFalse(early.isDone());
                    Signals.raise(rank, name + "-" + members.rank());
                    early.join();
                }
            }
        });
    }

    @Scenario(ranks = 5)
    void shouldGatherAndBroadcastWithEveryKindOfBuffer(Rank rank) {
        forEachSize(rank, members -> {
            SplittableRandom random = new SplittableRandom(1);
            for (Buffers.Kind kind : Buffers.Kind.values()) {
                try (Buffers buffers = new Buffers(rank, kind)) {
                    for (int length : new int[] {0, 1, 129, 66_001}) {
                        assertGathers(members, buffers, length);
                        assertBroadcasts(members, buffers, length, random.nextInt(members.size()));
                    }
                }
            }
        });
    }

    @Scenario(ranks = 5)
    void shouldCarryBuffersOfManyMebibytes(Rank rank) {
        try (Buffers buffers = new Buffers(rank, Buffers.Kind.CONFINED_ARENA)) {
            assertGathers(rank.communicator(), buffers, (4 << 20) + 5);
            assertBroadcasts(rank.communicator(), buffers, (9 << 20) + 1, 3);
        }
        int count = (1 << 20) + 1;
        long[] values = LongStream.range(0, count).map(i -> i + rank.id()).toArray();
        rank.communicator().allreduce(longs(values), longs(values), INT64, SUM);
        assertArrayEquals(LongStream.range(0, count).map(i -> 5 * i + 10).toArray(), values);
    }

    @Scenario(ranks = 2, on = Configuration.SHM)
    void shouldGiveTheRightResultWithBuffersThatOverlap(Rank rank) {
        for (int count : new int[] {100, 5000, (1 << 19) + 1}) {
            long bytes = 8L * count;
            for (long shift : new long[] {-8, 8, bytes / 16 * 8}) {
                MemorySegment all = longs(new long[4 * count]);
                MemorySegment destination = all.asSlice(bytes, 2 * bytes);
                // Only one rank's overlap: the other's source lies apart.
                MemorySegment source = rank.id() == 0 ? all.asSlice(bytes - shift, bytes) : Bytes.zeros(bytes);
                source.copyFrom(multiples(count, rank.id() + 1));
                rank.communicator().allreduce(source, destination.asSlice(0, bytes), INT64, SUM);
                assertSameBytes(multiples(count, 3), destination.asSlice(0, bytes), "the sums, shifted by " + shift);
                source.copyFrom(multiples(count, rank.id() + 1));
                rank.communicator().allgather(source, destination);
                assertSameBytes(multiples(count, 1), destination.asSlice(0, bytes), "part 0, shifted by " + shift);
                assertSameBytes(multiples(count, 2), destination.asSlice(bytes), "part 1, shifted by " + shift);
            }
        }
    }

    private static MemorySegment multiples(int count, long factor) {
        return longs(LongStream.range(0, count).map(i -> factor * i).toArray());
    }

    @Scenario(ranks = 5, on = Configuration.MIXED)
    void shouldGroupAFloatingPointSumAlikeAtEveryLengthAndPlace(Rank rank) {
        double[] v = {1e16, 1, -1e16, 1, 0.25};
        double[] sums = {v[0], v[0] + v[1], (v[0] + v[1]) + v[2], (v[0] + v[1]) + (v[2] + v[3]), 0};
        sums[4] = sums[3] + v[4];
        forEachSize(rank, members -> {
            for (int count : new int[] {1, 819, 4097, (1 << 19) + 1}) {
                double[] values = new double[count];
                Arrays.fill(values, v[members.rank()]);
                members.allreduce(MemorySegment.ofArray(values), MemorySegment.ofArray(values), FLOAT64, SUM);
                assertArrayEquals(
                        new double[] {sums[members.size() - 1]},
                        Arrays.stream(values).distinct().toArray(),
                        count + " elements on " + members);
            }
        });
    }

    private static void assertGathers(Communicator members, Buffers buffers, long length) {
        MemorySegment gathered = buffers.allocate(length * members.size());
        members.allgather(buffers.copyOf(Bytes.random(members.rank(), length)), gathered);
        for (int member = 0; member < members.size(); member++) {
            assertSameBytes(Bytes.random(member, length), gathered.asSlice(member * length, length), "part " + member);
        }
    }

    private static void assertBroadcasts(Communicator members, Buffers buffers, long length, int root) {
        MemorySegment buffer = buffers.copyOf(Bytes.random(members.rank(), length));
        members.broadcast(members.rank() == root ? buffer.asReadOnly() : buffer, root);
        assertSameBytes(Bytes.random(root, length), buffer, "the buffer of root " + root);
    }

    @Scenario(ranks = 5)
    void shouldReduceEveryTypeWithEveryOperation(Rank rank) {
        for (DataType type : DataType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
                if (Reference.allows(type, op)) {
                    assertReduces(rank.communicator(), type, op);
                } else {
                    assertFails(INVALID_ARGUMENT, () -> rank.communicator().allreduce(longs(1), longs(0), type, op));
                }
            }
        }
        forEachSize(rank, members -> {
            assertReduces(members, INT32, SUM);
            assertReduces(members, INT64, REPLACE);
        });
    }

    /** Floating-point elements are small whole numbers, whose sums and products do not depend on the grouping. */
    private static void assertReduces(Communicator members, DataType type, ReduceOp op) {
        IntFunction<MemorySegment> sourceOf = member -> {
            SplittableRandom random = new SplittableRandom(member);
            MemorySegment source = Reference.elements(type, 37, random);
            for (long at = 0; Reference.isFloat(type) && at < source.byteSize(); at += type.byteSize()) {
                Reference.write(source, at, type, Reference.floatBits(type, random.nextInt(-9, 10)));
            }
            return source;
        };
        MemorySegment expected = sourceOf.apply(0);
        IntStream.range(1, members.size())
                .forEach(member -> Reference.accumulate(expected, sourceOf.apply(member), type, op));
        MemorySegment result = Bytes.zeros(expected.byteSize());
        members.allreduce(sourceOf.apply(members.rank()).asReadOnly(), result, type, op);
        assertSameBytes(expected, result, op + " of " + type + " on " + members.size() + " ranks");
    }

    @Scenario(ranks = 5)
    void shouldGiveEveryMemberTheSameBitsOfARoundedSum(Rank rank) {
        forEachSize(rank, members -> {
            double[] sums = new SplittableRandom(members.rank()).doubles(500).toArray();
            members.allreduce(MemorySegment.ofArray(sums), MemorySegment.ofArray(sums), FLOAT64, SUM);
            assertEquals(
                    1,
                    LongStream.of(members.allgather(Arrays.hashCode(sums)))
                            .distinct()
                            .count());
            double first = IntStream.range(0, members.size())
                    .mapToDouble(member -> new SplittableRandom(member).nextDouble())
                    .sum();
            assertEquals(first, sums[0], 1e-12);
        });
    }

    @Scenario(ranks = 5)
    void shouldSplitByColorThenKeyThenRank(Rank rank) {
        int[] colors = {7, -1, 7, 7, -1};
        int[] keys = {Integer.MAX_VALUE, 0, Integer.MIN_VALUE, Integer.MAX_VALUE, 0};
        Communicator part = rank.communicator().split(colors[rank.id()], keys[rank.id()]);
        assertArrayEquals(colors[rank.id()] == 7 ? new long[] {2, 0, 3} : new long[] {1, 4}, part.allgather(rank.id()));
    }

    @Scenario(ranks = 5)
    void shouldMakeASubsetInTheGroupsOrder(Rank rank, Configuration configuration) {
        Communicator all = rank.communicator();
        Group group = all.group(4, 1, 2);
        group.ranks()[0] = 0;
        assertArrayEquals(new int[] {4, 1, 2}, group.ranks());
        assertEquals(3, group.size());
        assertEquals(Optional.empty(), all.subset(all.group()));

        Optional<Communicator> subset = all.subset(group);
        assertEquals(Set.of(4, 1, 2).contains(rank.id()), subset.isPresent());
        subset.ifPresent(members -> {
            assertArrayEquals(new long[] {4, 1, 2}, members.allgather(rank.id()));
            assertEquals(configuration.transport(rank.id(), 4), members.transportTo(0));
            members.subset(all.group(2, 4))
                    .ifPresent(pair -> assertArrayEquals(new long[] {2, 4}, pair.allgather(rank.id())));
        });
    }

    @Scenario
    void shouldRunCollectivesSideBySideOnDuplicates(Rank rank) {
        List<Communicator> copies =
                Stream.generate(rank.communicator()::duplicate).limit(4).toList();
        Task.inParallel(Thread.ofVirtual(), 4, thread -> {
            for (long round = 0; round < 50; round++) {
                assertEquals(3 * (round + 100L * thread), copies.get(thread).allreduce(round + 100L * thread, SUM));
            }
        });
    }

    @Scenario(ranks = 5)
    void shouldShrinkToEveryoneWhenNobodyHasFailed(Rank rank) {
        assertArrayEquals(new int[0], rank.communicator().failedRanks());
        assertArrayEquals(
                new long[] {0, 1, 2, 3, 4}, rank.communicator().shrink().allgather(rank.id()));
    }

    @Scenario
    void shouldIgnoreInterruptsInACollective(Rank rank) {
        Thread.currentThread().interrupt();
        assertEquals(3, rank.communicator().allreduce(1, SUM));
        assertTrue(Thread.interrupted());
    }

    @Scenario
    void shouldRefuseBadArgumentsAndGoOn(Rank rank) {
        Communicator all = rank.communicator();
        assertFails(INVALID_ARGUMENT, () -> all.group(0, 0));
        assertFails(INVALID_ARGUMENT, () -> all.group(3));
        assertFails(INVALID_ARGUMENT, () -> all.transportTo(-1));
        assertFails(INVALID_ARGUMENT, () -> all.broadcast(longs(0), 3));
        assertFails(INVALID_ARGUMENT, () -> all.allgather(longs(0), longs(0, 0)));
        assertFails(
                INVALID_ARGUMENT, () -> all.allgather(longs(0), longs(0, 0, 0).asReadOnly()));
        assertFails(INVALID_ARGUMENT, () -> all.allreduce(longs(0), longs(0, 0), INT64, SUM));
        assertFails(INVALID_ARGUMENT, () -> all.allreduce(Bytes.zeros(7), Bytes.zeros(7), INT64, SUM));
        assertEquals(2, all.allreduce(rank.id(), ReduceOp.MAX));
    }
}
