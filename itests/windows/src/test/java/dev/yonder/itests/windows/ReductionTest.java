package dev.yonder.itests.windows;

import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.management.ThreadMXBean;
import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BinaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The types, operations and grouping of the collectives that combine. */
@SuppressWarnings("EnumOrdinal") // Ordinals only vary the cases.
class ReductionTest {
    @Scenario(
            ranks = 5,
            on = {Configuration.SHM, Configuration.MIXED})
    void shouldCombineEveryTypeWithEveryOperationInEveryReduction(Rank rank) {
        Communicator members = rank.communicator();
        for (DataType type : DataType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
                if (Reference.allows(type, op)) {
                    List<MemorySegment> sources = IntStream.range(0, members.size())
                            .mapToObj(member ->
                                    Reference.elements(type, 7 * members.size(), new SplittableRandom(member)))
                            .toList();
                    assertReductions(members, type, op, sources, (left, right) -> {
                        MemorySegment result = Bytes.zeros(left.byteSize()).copyFrom(left);
                        Reference.accumulate(result, right, type, op);
                        return result;
                    });
                }
            }
        }
    }

    @Scenario(
            ranks = 5,
            on = {Configuration.SHM, Configuration.MIXED})
    void shouldGroupEveryReductionAlikeAtEveryLength(Rank rank) {
        CollectiveModelTest.forEachSize(rank, ReductionTest::assertGrouping);
    }

    /** Rounded sums show the grouping, and {@code REPLACE} shows which side is the left. */
    static void assertGrouping(Communicator members) {
        for (int each : new int[] {1, 100, 4096 / members.size(), 4096 / members.size() + 1, 8200}) {
            List<MemorySegment> sources = IntStream.range(0, members.size())
                    .mapToObj(member -> MemorySegment.ofArray(unevenNumbers(member, each * members.size())))
                    .toList();
            assertReductions(members, FLOAT64, SUM, sources, (left, right) -> {
                double[] sums = left.toArray(JAVA_DOUBLE);
                double[] more = right.toArray(JAVA_DOUBLE);
                Arrays.setAll(sums, i -> sums[i] + more[i]);
                return MemorySegment.ofArray(sums);
            });
            if (each < 5000) {
                assertReductions(members, INT64, REPLACE, sources, (_, right) -> right);
            }
        }
    }

    private static double[] unevenNumbers(int seed, int count) {
        SplittableRandom random = new SplittableRandom(seed);
        double[] numbers = new double[count];
        Arrays.setAll(numbers, _ -> random.nextDouble(-1, 1) * (1 << random.nextInt(12)) / 3);
        return numbers;
    }

    /** Combines neighbours in pairs, then neighbouring pairs, and so on. */
    private static <T> T grouped(List<T> values, BinaryOperator<T> combine) {
        if (values.size() == 1) {
            return values.getFirst();
        }
        int left = Integer.highestOneBit(values.size() - 1);
        return combine.apply(
                grouped(values.subList(0, left), combine), grouped(values.subList(left, values.size()), combine));
    }

    private static void assertReductions(
            Communicator members,
            DataType type,
            ReduceOp op,
            List<MemorySegment> sources,
            BinaryOperator<MemorySegment> combine) {
        int rank = members.rank();
        MemorySegment source = sources.get(rank).asReadOnly();
        long length = source.byteSize();
        String what = " by %s of %d bytes of %s on member %d of %d".formatted(op, length, type, rank, members.size());
        MemorySegment total = grouped(sources, combine);
        MemorySegment result = Bytes.zeros(length);

        members.allreduce(source, result, type, op);
        assertSame(type, total, result, "allreduce" + what);

        int root = (int) (length / 8 + op.ordinal()) % members.size();
        members.reduce(source, rank == root ? result.fill((byte) 1) : MemorySegment.NULL, type, op, root);
        assertSame(type, total, result, "reduce" + what);

        long block = length / members.size();
        members.reduceScatter(source, result.fill((byte) 1).asSlice(0, block), type, op);
        assertSame(type, total.asSlice(rank * block, block), result.asSlice(0, block), "reduceScatter" + what);

        members.scan(source, result.fill((byte) 1), type, op);
        assertSame(type, grouped(sources.subList(0, rank + 1), combine), result, "scan" + what);

        if (op != REPLACE) {
            members.exclusiveScan(source, result.fill((byte) 7), type, op);
            MemorySegment below = rank == 0 ? identities(type, op, length) : grouped(sources.subList(0, rank), combine);
            assertSame(type, below, result, "exclusiveScan" + what);
        }
    }

    /** Spares long arrays the search for NaNs. */
    private static void assertSame(DataType type, MemorySegment expected, MemorySegment actual, String what) {
        if (expected.mismatch(actual) >= 0) {
            Reference.assertSameElements(type, expected, actual, what);
        }
    }

    private static MemorySegment identities(DataType type, ReduceOp op, long length) {
        MemorySegment all = Bytes.zeros(length);
        long identity = identity(type, op);
        for (long at = 0; identity != 0 && at < length; at += type.byteSize()) {
            Reference.write(all, at, type, identity);
        }
        return all;
    }

    private static long identity(DataType type, ReduceOp op) {
        long least = type.name().startsWith("INT") ? 1L << (8 * type.byteSize() - 1) : 0;
        boolean isFloat = Reference.isFloat(type);
        return switch (op) {
            case MAX -> isFloat ? Reference.floatBits(type, Double.NEGATIVE_INFINITY) : least;
            case MIN -> isFloat ? Reference.floatBits(type, Double.POSITIVE_INFINITY) : least - 1;
            case PRODUCT -> isFloat ? Reference.floatBits(type, 1) : 1;
            case LOGICAL_AND -> 1;
            case BITWISE_AND -> -1;
            default -> 0;
        };
    }

    @Scenario(ranks = 5)
    void shouldCombineSingleNumbersWithEveryOperation(Rank rank) {
        CollectiveModelTest.forEachSize(rank, members -> {
            for (ReduceOp op : ReduceOp.values()) {
                List<Long> longs = numbers(INT64, op, members.size());
                BinaryOperator<Long> combine = (left, right) -> Reference.combine(INT64, op, left, right);
                long own = longs.get(members.rank());
                assertEquals(grouped(longs, combine), members.allreduce(own, op), op.name());
                if (op != REPLACE) {
                    long below = members.rank() == 0
                            ? identity(INT64, op)
                            : grouped(longs.subList(0, members.rank()), combine);
                    assertEquals(below, members.exclusiveScan(own, op), op.name());
                }
                if (Reference.allows(FLOAT64, op)) {
                    List<Long> bits = numbers(FLOAT64, op, members.size());
                    long total = grouped(bits, (left, right) -> Reference.combine(FLOAT64, op, left, right));
                    double result = members.allreduce(Double.longBitsToDouble(bits.get(members.rank())), op);
                    assertEquals(Double.longBitsToDouble(total), result, op.name());
                }
            }
            double[] uneven = {1e16, 1, -1e16, 1, 0.25};
            assertEquals(
                    grouped(
                            DoubleStream.of(uneven)
                                    .limit(members.size())
                                    .boxed()
                                    .toList(),
                            Double::sum),
                    members.allreduce(uneven[members.rank()], SUM));
        });
    }

    private static List<Long> numbers(DataType type, ReduceOp op, int count) {
        MemorySegment elements = Reference.elements(type, count, new SplittableRandom(op.ordinal() * 8L + count));
        return LongStream.of(elements.toArray(JAVA_LONG_UNALIGNED)).boxed().toList();
    }

    @Scenario
    void shouldCombineArraysInPlace(Rank rank) {
        Communicator members = rank.communicator();
        for (int count : new int[] {0, 1, 7, 20_001}) {
            int[] ints = IntStream.range(0, count).map(i -> i - rank.id()).toArray();
            long[] longs =
                    IntStream.of(ints).mapToLong(value -> (long) value << 33).toArray();
            double[] doubles =
                    IntStream.of(ints).mapToDouble(value -> value / 4.0).toArray();
            float[] floats = new float[count];
            for (int i = 0; i < count; i++) {
                floats[i] = ints[i] / 2f;
            }
            members.allreduce(ints, ReduceOp.MIN);
            members.allreduce(longs, SUM);
            members.allreduce(doubles, SUM);
            members.allreduce(floats, SUM);
            for (int i = 0; i < count; i++) {
                assertEquals(i - 2, ints[i]);
                assertEquals((3L * i - 3) << 33, longs[i]);
                assertEquals((3 * i - 3) / 4.0, doubles[i]);
                assertEquals((3 * i - 3) / 2f, floats[i]);
            }
        }
    }

    @Scenario(on = Configuration.MIXED)
    void shouldAllocateNothingForABarrierOrOneNumber(Rank rank) {
        Communicator all = rank.communicator();
        all.subset(all.group(0, 2)).ifPresent(pair -> {
            // Meanwhile a step of another communicator waits on rank 0.
            Communicator other = pair.duplicate();
            Request<Void> early = pair.rank() == 1 ? other.barrierAsync() : null;
            assertAllocatesNothing(pair);
            (early != null ? early : other.barrierAsync()).await();
        });
    }

    private static void assertAllocatesNothing(Communicator members) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        // Cold code allocates, and so does a wait that parks, so one clean batch on each rank is the evidence.
        long least = Long.MAX_VALUE;
        long endNs = System.nanoTime() + Await.DEADLINE.toNanos() / 2;
        while (members.allreduce(least > 0 && System.nanoTime() - endNs < 0 ? 1 : 0, ReduceOp.MAX) > 0) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 20; i++) {
                members.barrier();
                members.allreduce(1000L + i, SUM);
                members.allreduce(0.5 + i, SUM);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertEquals(0, least, "the fewest bytes that a batch allocated");
    }
}
