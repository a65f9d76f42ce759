package dev.yonder.itests.windows;

import static dev.yonder.Communicator.ANY;
import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.REVOKED;
import static dev.yonder.ReduceOp.BITWISE_OR;
import static dev.yonder.ReduceOp.REPLACE;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.MemorySegment.NULL;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.yonder.Blocks;
import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.harness.Trial;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Bad arguments, failing allocators and revoking, for collectives and messages. */
@SuppressWarnings("EnumOrdinal") // Ordinals only vary the cases.
class CollectiveMisuseTest {
    private static final SegmentAllocator HEAP = (size, _) -> Bytes.zeros(size);

    @Scenario(on = Configuration.SHM)
    void shouldRefuseBadArgumentsWithoutMakingTheCall(Rank rank) {
        Communicator all = rank.communicator();
        MemorySegment one = longs(0);
        MemorySegment two = longs(0, 0);
        MemorySegment three = longs(0, 0, 0);
        MemorySegment odd = Bytes.zeros(7);
        MemorySegment fixed = longs(0).asReadOnly();
        MemorySegment fixedThree = longs(0, 0, 0).asReadOnly();
        long[] sizes = {8, 8, 8};
        List<Executable> calls = List.of(
                () -> all.allreduce(1.0, BITWISE_OR),
                () -> all.allreduce(new double[1], BITWISE_OR),
                () -> all.allreduce(new float[1], ReduceOp.LOGICAL_AND),
                () -> all.reduce(one, one, INT64, SUM, 3),
                () -> all.reduce(one, one, INT64, SUM, -1),
                () -> all.reduce(one, two, INT64, SUM, 0),
                () -> all.reduce(one, fixed, INT64, SUM, 0),
                () -> all.reduce(odd, NULL, INT64, SUM, 1),
                () -> all.reduce(one, NULL, FLOAT64, BITWISE_OR, 1),
                () -> all.reduceScatter(two, one, INT64, SUM),
                () -> all.reduceScatter(three, fixed, INT64, SUM),
                () -> all.reduceScatter(Bytes.zeros(21), odd, INT64, SUM),
                () -> all.reduceScatter(three, three.asSlice(4, 8), INT64, SUM),
                () -> all.scan(one, two, INT64, SUM),
                () -> all.scan(one, fixed, INT64, SUM),
                () -> all.scan(odd, odd, INT64, SUM),
                () -> all.exclusiveScan(one, two, INT64, SUM),
                () -> all.exclusiveScan(one, one, INT64, REPLACE),
                () -> all.exclusiveScan(1, REPLACE),
                () -> all.gather(one, three, 3),
                () -> all.gather(one, two, 0),
                () -> all.gather(one, NULL, 0),
                () -> all.gather(one, fixedThree, 0),
                () -> all.scatter(three, one, -1),
                () -> all.scatter(two, one, 0),
                () -> all.scatter(NULL, fixed, 1),
                () -> all.alltoall(two, two),
                () -> all.alltoall(three, one),
                () -> all.alltoall(three, fixedThree),
                () -> all.alltoallv(two, new long[] {8, 8}, HEAP),
                () -> all.alltoallv(two, sizes, HEAP),
                () -> all.alltoallv(one, new long[] {8, 8, -8}, HEAP),
                () -> all.alltoallv(one, new long[] {Long.MAX_VALUE, Long.MAX_VALUE, 10}, HEAP),
                () -> all.gatherv(one, HEAP, 3),
                () -> all.scatterv(three, sizes, HEAP, 3),
                () -> all.scatterv(two, sizes, HEAP, 0),
                () -> all.scatterv(two, new long[] {8, 8}, HEAP, 0),
                () -> all.broadcastAsync(one, 3),
                () -> all.broadcastAsync(fixed, 1),
                () -> all.allreduceAsync(one, two, INT64, SUM),
                () -> all.allgatherAsync(one, two),
                () -> all.alltoallAsync(three, fixedThree),
                () -> all.send(one, 3, 0),
                () -> all.send(one, ANY, 0),
                () -> all.send(one, 1, ANY),
                () -> all.sendAsync(one, 3, 0),
                () -> all.sendAsync(one, 1, -2),
                () -> all.receive(one, 3, 0),
                () -> all.receive(one, -2, 0),
                () -> all.receive(one, 1, -2),
                () -> all.receive(fixed, 1, 0),
                () -> all.receive(HEAP, 3, 0),
                () -> all.receiveAsync(one, 3, 0),
                () -> all.receiveAsync(fixed, 1, 0));
        if (rank.id() == 0) {
            assertAll(calls.stream().map(call -> () -> assertFails(INVALID_ARGUMENT, call)));
        }
        Blocks blocks = all.allgatherv(longs(rank.id()), HEAP);
        assertSameBytes(longs(0, 1, 2), blocks.all(), "the first call that was made");
        assertFails(INVALID_ARGUMENT, () -> blocks.from(3));
        assertFails(INVALID_ARGUMENT, () -> blocks.from(-1));
    }

    @Scenario
    void shouldRefuseABufferThatIsFreedOrAnotherThreadsAndGoOn(Rank rank) {
        Communicator all = rank.communicator();
        Arena closed = Arena.ofConfined();
        MemorySegment freed = closed.allocate(24);
        closed.close();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment foreign = arena.allocate(24);
            for (MemorySegment bad : rank.id() == 0 ? List.of(freed, foreign) : List.<MemorySegment>of()) {
                List<Executable> calls = List.of(
                        () -> all.alltoall(bad, longs(0, 0, 0)),
                        () -> all.alltoall(longs(0, 0, 0), bad),
                        () -> all.allreduceAsync(bad, bad, INT64, SUM),
                        () -> all.allgatherv(bad, HEAP),
                        () -> all.send(bad, 1, 0),
                        () -> all.receive(bad, 1, 0),
                        () -> all.receiveAsync(bad, 1, 0));
                Task.start(() -> assertAll(calls.stream().map(call -> () -> assertThrows(YonderException.class, call))))
                        .join();
            }
        }
        Collective.ALLTOALL.check(Trial.of(all, 1, 8));
    }

    @Scenario
    void shouldBreakTheCommunicatorEverywhereWhenAnAllocatorThrows(Rank rank) {
        MemorySegment source = Bytes.zeros(300_000);
        long[] sizes = {100_000, 100_000, 100_000};
        List<BiConsumer<Communicator, SegmentAllocator>> calls = List.of(
                (communicator, allocator) -> communicator.alltoallv(source, sizes, allocator),
                (communicator, allocator) -> communicator.allgatherv(source, allocator),
                (communicator, allocator) -> communicator.gatherv(source, allocator, 1),
                (communicator, allocator) -> communicator.scatterv(source, sizes, allocator, 0));
        for (BiConsumer<Communicator, SegmentAllocator> call : calls) {
            Communicator communicator = rank.communicator().duplicate();
            if (rank.id() == 1) {
                assertThrows(
                        IllegalStateException.class,
                        () -> call.accept(communicator, (_, _) -> {
                            throw new IllegalStateException("the program's own mistake");
                        }));
                assertThrows(YonderException.class, communicator::barrier);
            } else {
                assertThrows(YonderException.class, () -> {
                    call.accept(communicator, HEAP);
                    communicator.barrier();
                });
            }
            Collective.ALLTOALLV.check(Trial.of(communicator.shrink(), 1, 100_000));
        }
    }

    @Test
    @SuppressWarnings("ReachabilityFenceUsage") // A collected communicator has no steps left.
    void shouldCloseQuietlyOverTheStepsOfACollectiveThatBroke() {
        try (Job job = Configuration.SHM.startInJvm(2)) {
            job.onAll(rank -> {
                Communicator communicator = rank.communicator().duplicate();
                if (rank.id() == 0) {
                    assertFails(INVALID_ARGUMENT, () -> communicator.gatherv(longs(0), (_, _) -> NULL, 0));
                } else {
                    communicator.gatherv(longs(1), HEAP, 0);
                }
                rank.barrier();
                rank.yonder().close();
                Reference.reachabilityFence(communicator);
            });
            job.finish().succeeded();
        }
    }

    @Scenario(on = Configuration.SHM)
    void shouldFailWithClosedWhenABufferIsFreedInMidCall(Rank rank) {
        Communicator communicator = rank.communicator().duplicate();
        Arena arena = Arena.ofShared();
        MemorySegment source = arena.allocate(24);
        if (rank.id() == 1) {
            assertFails(
                    CLOSED,
                    () -> communicator.allgatherv(source, (size, alignment) -> {
                        arena.close();
                        return HEAP.allocate(size, alignment);
                    }));
        } else {
            assertThrows(YonderException.class, () -> communicator.allgatherv(source, HEAP));
            arena.close();
        }
        assertEquals(3, communicator.shrink().allreduce(1, SUM));
    }

    @Scenario
    void shouldEndEveryWaitOfACollectiveOrAMessageWhenRevoked(Rank rank) {
        List<Consumer<Communicator>> waits = new ArrayList<>(List.<Consumer<Communicator>>of(
                communicator -> communicator.receive(longs(0), 0, 1),
                communicator -> communicator.receive(HEAP, ANY, ANY),
                communicator -> communicator.receiveAsync(longs(0), 0, ANY).await(),
                communicator -> communicator.send(Bytes.zeros(100_000), 0, 1),
                communicator ->
                        communicator.sendAsync(Bytes.zeros(100_000), 0, 1).await(),
                communicator -> {
                    MemorySegment message = Bytes.zeros(65_536);
                    IntStream.range(0, 300).forEach(_ -> communicator.send(message, 0, 1));
                }));
        for (Collective collective : Collective.values()) {
            waits.add(communicator ->
                    collective.check(Trial.of(communicator, 1, collective.ordinal() % 2 == 0 ? 8 : 100_000)));
        }
        for (Collective collective : Collective.WITH_ASYNC_FORM) {
            waits.add(communicator ->
                    collective.check(Trial.of(communicator, 1, 100_000).withAsync(true)));
        }
        List<Communicator> communicators = Stream.generate(rank.communicator()::duplicate)
                .limit(waits.size())
                .toList();
        List<Task> waiters = IntStream.range(0, rank.id() == 0 ? 0 : waits.size())
                .mapToObj(i ->
                        Task.start(() -> assertFails(REVOKED, () -> waits.get(i).accept(communicators.get(i)))))
                .toList();
        waiters.forEach(Task::awaitParked);
        rank.barrier();
        if (rank.id() == 0) {
            communicators.forEach(Communicator::revoke);
        }
        waiters.forEach(Task::join);
        waits.forEach(wait -> assertFails(REVOKED, () -> wait.accept(communicators.getFirst())));
        assertFails(REVOKED, () -> communicators.getFirst().send(longs(1), rank.next(), 0));
        Collective.ALLTOALL.check(Trial.of(communicators.getLast().shrink(), 1, 100_000));
    }
}
