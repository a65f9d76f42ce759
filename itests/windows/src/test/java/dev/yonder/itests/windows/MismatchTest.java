package dev.yonder.itests.windows;

import static dev.yonder.DataType.FLOAT64;
import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.COLLECTIVE_MISMATCH;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Trial;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.function.Consumer;

@SuppressWarnings("EnumOrdinal") // Ordinals only vary the cases.
class MismatchTest {
    @Scenario(ranks = 5)
    void shouldFailEveryMemberWhenOneCallsAnotherCollective(Rank rank) {
        List<Consumer<Communicator>> collectives = List.of(
                Communicator::barrier,
                members -> members.allgather(1),
                members -> members.allreduce(1, SUM),
                members -> members.allreduce(1, ReduceOp.MAX),
                members -> members.allreduce(longs(1), longs(0), FLOAT64, SUM),
                members -> members.allreduce(longs(1, 1), longs(0, 0), INT64, SUM),
                members -> members.broadcast(longs(1), 0),
                members -> members.broadcast(longs(1), 1),
                members -> members.split(0, 0),
                members -> Window.allocate(members, 8),
                Window::dynamic);
        int odd = 0;
        for (Consumer<Communicator> usual : collectives) {
            for (Consumer<Communicator> other : collectives) {
                if (!usual.equals(other)) {
                    Communicator members = rank.communicator().duplicate();
                    Consumer<Communicator> mine = rank.id() == odd++ % 5 ? other : usual;
                    assertFails(COLLECTIVE_MISMATCH, () -> mine.accept(members));
                }
            }
        }
    }

    @Scenario(ranks = 5)
    void shouldFailEveryMemberAndStayUsableWhenCallsOrTheirArgumentsDiffer(Rank rank) {
        Communicator all = rank.communicator();
        SegmentAllocator heap = (size, _) -> Bytes.zeros(size);
        MemorySegment one = longs(1);
        MemorySegment five = longs(new long[5]);
        MemorySegment large = Bytes.zeros(5 * 80_000);
        MemorySegment block = Bytes.zeros(80_000);
        long[] sizes = {8, 8, 8, 8, 8};
        List<Runnable> calls = List.of(
                () -> all.barrierAsync().await(),
                () -> all.broadcastAsync(block, 2).await(),
                () -> all.allgatherAsync(one, five).await(),
                () -> all.allreduceAsync(large, large, INT64, SUM).await(),
                () -> all.allreduce(1.0, SUM),
                () -> all.allreduce(new long[1], SUM),
                () -> all.allreduce(new int[2], SUM),
                () -> all.reduce(one, one, INT64, SUM, 0),
                () -> all.reduce(one, one, INT64, SUM, 4),
                () -> all.reduceScatter(five, one, INT64, SUM),
                () -> all.scan(one, one, INT64, SUM),
                () -> all.scan(one, one, INT64, ReduceOp.MIN),
                () -> all.exclusiveScan(1, SUM),
                () -> all.gather(one, five, 0),
                () -> all.gather(block, large, 0),
                () -> all.scatter(five, one, 0),
                () -> all.scatter(five, one, 3),
                () -> all.alltoall(five, five),
                () -> all.alltoallAsync(large, large).await(),
                () -> all.alltoallv(five, sizes, heap),
                () -> all.allgatherv(one, heap),
                () -> all.gatherv(one, heap, 0),
                () -> all.gatherv(block, heap, 1),
                () -> all.scatterv(five, sizes, heap, 0));
        for (int usual = 0; usual < calls.size(); usual++) {
            for (int other = 0; other < usual; other++) {
                // One or two members are the odd ones.
                boolean isOdd = rank.id() == other % 5 || rank.id() == usual % 5;
                assertFails(COLLECTIVE_MISMATCH, calls.get(isOdd ? other : usual)::run);
            }
            Collective.values()[usual % Collective.values().length].check(Trial.of(all, usual, 1000));
        }
    }

    @Scenario
    void shouldFailOnlyTheAsyncCollectiveThatDiffers(Rank rank) {
        Trial trial = Trial.of(rank.communicator(), 1, 100_000).withAsync(true);
        Runnable before = Collective.ALLREDUCE.start(trial);
        Runnable differing = (rank.id() == 1 ? Collective.ALLGATHER : Collective.ALLTOALL).start(trial);
        Collective.BROADCAST.check(trial);
        assertFails(COLLECTIVE_MISMATCH, differing::run);
        before.run();
    }

    @Scenario
    void shouldFailEveryMemberWhenLargeBuffersDifferInLength(Rank rank) {
        MemorySegment buffer = Bytes.zeros(rank.id() == 2 ? 9 << 20 : 4 << 20);
        Communicator members = rank.communicator().duplicate();
        assertFails(COLLECTIVE_MISMATCH, () -> members.broadcast(buffer, 0));
    }

    @Scenario
    void shouldFreeTheWindowOfARankThatUnwindsIntoClose(Rank rank) {
        Window window = Window.allocate(rank.communicator(), 8);
        MemorySegment memory = window.memory();
        RuntimeException failure = assertThrows(RuntimeException.class, () -> {
            try (window) {
                if (rank.id() == 1) {
                    throw new IllegalStateException("the program's own mistake");
                }
                window.fence();
            }
        });
        if (rank.id() == 1) {
            assertInstanceOf(IllegalStateException.class, failure);
        } else {
            assertEquals(
                    COLLECTIVE_MISMATCH,
                    assertInstanceOf(YonderException.class, failure).code());
        }
        assertFalse(memory.scope().isAlive());
    }
}
