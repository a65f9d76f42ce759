package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.offload.plugins.Collectives;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Steps for the three ranks of a running domain. A member's place is its rank counted from the end. */
final class CollectiveChecks {
    private CollectiveChecks() {}

    private static int placeOf(Rank rank) {
        return rank.size() - 1 - rank.id();
    }

    private static MemorySegment source(Rank rank, MemorySegment data) {
        return Kept.buffer(rank, rank.id() % 2).asSlice(8, data.byteSize()).copyFrom(data);
    }

    private static MemorySegment destination(Rank rank, long length) {
        return Kept.buffer(rank, 1 - rank.id() % 2).asSlice(16, length).fill((byte) 0x5a);
    }

    /** The hosts' own allreduce, with the ranks in the members' order, is the reference. */
    static void reduceAsTheHostsDo(Rank rank) {
        Collectives collectives = Collectives.of(Kept.domain(rank));
        Communicator reference = rank.communicator().split(0, placeOf(rank));
        for (DataType type : List.of(DataType.INT8, DataType.UINT32, DataType.INT64)) {
            for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.MAX, ReduceOp.BITWISE_XOR, ReduceOp.REPLACE)) {
                for (long count : op == ReduceOp.SUM ? new long[] {0, 1, 200_003} : new long[] {7}) {
                    MemorySegment source = source(rank, Bytes.random(count + rank.id(), count * type.byteSize()));
                    MemorySegment expected = Bytes.zeros(source.byteSize());
                    reference.allreduce(source, expected, type, op);
                    MemorySegment result = type == DataType.INT64 ? source : destination(rank, source.byteSize());
                    collectives.allreduceAsync(source, result, type, op).await();
                    Bytes.assertSameBytes(expected, result, op + " of " + count + " " + type);
                }
            }
        }
        MemorySegment value =
                source(rank, MemorySegment.ofArray(new double[] {new double[] {1e16, -1e16, 1}[placeOf(rank)]}));
        collectives.allreduceAsync(value, value, DataType.FLOAT64, ReduceOp.SUM).await();
        assertThat(value.get(JAVA_DOUBLE, 0))
                .as("a sum that is 0 in any other order")
                .isEqualTo(1);
    }

    static void moveEveryPart(Rank rank) {
        Collectives collectives = Collectives.of(Kept.domain(rank));
        int self = placeOf(rank);
        for (long part : new long[] {0, 3, 300_001}) {
            MemorySegment all = destination(rank, 3 * part);
            collectives
                    .allgatherAsync(source(rank, Bytes.random(self, part)), all)
                    .await();
            IntStream.range(0, 3)
                    .forEach(from -> Bytes.assertSameBytes(
                            Bytes.random(from, part), all.asSlice(from * part, part), "allgather"));

            collectives
                    .alltoallAsync(source(rank, Bytes.random(10 + self, 3 * part)), all)
                    .await();
            IntStream.range(0, 3)
                    .forEach(from -> Bytes.assertSameBytes(
                            Bytes.random(10 + from, 3 * part).asSlice(self * part, part),
                            all.asSlice(from * part, part),
                            "alltoall"));

            MemorySegment shared = source(rank, Bytes.random(20 + rank.id(), part));
            collectives.broadcastAsync(shared, Kept.memberOf(1)).await();
            Bytes.assertSameBytes(Bytes.random(21, part), shared, "broadcast");
        }
        long[][] lengths = {{0, 5, 400_000}, {7, 0, 0}, {1, 300_000, 2}};
        long[] expected = Stream.of(lengths).mapToLong(row -> row[self]).toArray();
        MemorySegment received = destination(rank, LongStream.of(expected).sum());
        collectives
                .alltoallvAsync(
                        source(
                                rank,
                                Bytes.random(self, LongStream.of(lengths[self]).sum())),
                        lengths[self],
                        received,
                        expected)
                .await();
        for (int from = 0, at = 0; from < 3; at += (int) expected[from++]) {
            long before = LongStream.of(lengths[from]).limit(self).sum();
            Bytes.assertSameBytes(
                    Bytes.random(from, before + expected[from]).asSlice(before),
                    received.asSlice(at, expected[from]),
                    "alltoallv");
        }
    }

    static void failAllOnAMismatch(Rank rank) {
        Collectives collectives = Collectives.of(Kept.domain(rank));
        MemorySegment value = source(rank, Bytes.longs(1));
        ReduceOp op = rank.id() == 1 ? ReduceOp.MAX : ReduceOp.SUM;
        assertThat(assertFails(
                        ErrorCode.COLLECTIVE_MISMATCH,
                        () -> collectives
                                .allreduceAsync(value, value, DataType.INT64, op)
                                .await()))
                .hasMessageContaining("member 90 called allreduce of 8 bytes of INT64 by MAX");
        long[] taken = rank.id() == 0 ? new long[] {0, 8, 0} : new long[3];
        assertThat(assertFails(
                        ErrorCode.COLLECTIVE_MISMATCH,
                        () -> collectives
                                .alltoallvAsync(value.asSlice(0, 0), new long[3], destination(rank, taken[1]), taken)
                                .await()))
                .hasMessage("member 90 sends 0 bytes to member 100, which expects 8");

        assertFails(
                ErrorCode.INVALID_ARGUMENT,
                () -> collectives.allreduceAsync(Bytes.longs(1), value, DataType.INT64, op));
        assertFails(
                ErrorCode.INVALID_ARGUMENT,
                () -> collectives.allreduceAsync(value, value, DataType.FLOAT64, ReduceOp.BITWISE_OR));
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> collectives.allgatherAsync(value, destination(rank, 8)));
        assertFails(
                ErrorCode.INVALID_ARGUMENT,
                () -> collectives.allgatherAsync(
                        value, Kept.buffer(rank, rank.id() % 2).asSlice(0, 24)));
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> collectives.broadcastAsync(value, 5));
        assertFails(
                ErrorCode.INVALID_ARGUMENT,
                () -> collectives.broadcastAsync(value.asReadOnly(), Kept.memberOf(rank.next())));
        collectives.allreduceAsync(value, value, DataType.INT64, ReduceOp.SUM).await();
        assertThat(Bytes.longAt(value, 0)).isEqualTo(3);
    }

    /** Rank 0's first call fails before it is entered, and must not be paired with its second. */
    static void failACollectiveThatOneMemberMissed(Rank rank) {
        Collectives collectives = Collectives.of(Kept.domain(rank));
        MemorySegment first = source(rank, Bytes.longs(1, 10)).asSlice(0, 8);
        MemorySegment second = Kept.buffer(rank, rank.id() % 2).asSlice(16, 8);
        Request<?> missed = rank.id() == 0
                ? Kept.domain(rank).plugin(Kept.memberOf(0), "collectives", 1).submit(new byte[0])
                : collectives.allreduceAsync(first, first, DataType.INT64, ReduceOp.SUM);
        collectives.allreduceAsync(second, second, DataType.INT64, ReduceOp.SUM).await();

        assertFails(rank.id() == 0 ? ErrorCode.HANDLER_FAILED : ErrorCode.PEER_FAILED, missed::await);
        assertThat(List.of(Bytes.longAt(first, 0), Bytes.longAt(second, 0))).containsExactly(1L, 30L);
    }

    /** Rank 0 enters last, after every worker has been updated with twenty collectives open. */
    static void finishOpenOnesThroughAnUpdate(Rank rank) {
        Collectives collectives = Collectives.of(Kept.domain(rank));
        MemorySegment values = source(rank, Bytes.longs(LongStream.range(0, 20).toArray()));
        Supplier<List<Request<Void>>> enter = () -> values.elements(JAVA_LONG)
                .map(value -> collectives.allreduceAsync(value, value, DataType.INT64, ReduceOp.SUM))
                .toList();
        List<Request<Void>> early = rank.id() == 0 ? List.of() : enter.get();
        // This follows the collectives to the worker.
        Probe.of(Kept.domain(rank), Kept.memberOf(rank.id())).ask("members");
        rank.barrier();
        Kept.worker(rank).reload("collectives");
        rank.barrier();

        Request.awaitAll(rank.id() == 0 ? enter.get() : early);
        assertThat(values.toArray(JAVA_LONG))
                .isEqualTo(LongStream.range(0, 20).map(i -> 3 * i).toArray());
    }
}
