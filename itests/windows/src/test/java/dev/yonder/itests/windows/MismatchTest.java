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
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;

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
