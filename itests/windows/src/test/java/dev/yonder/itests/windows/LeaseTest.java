package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;

class LeaseTest {
    @Scenario(ranks = Scenario.WORLD_SIZE)
    void shouldFreeOnlyWhatALeaseMade(Rank rank) {
        try (Window kept = Window.allocate(rank.communicator(), 8)) {
            Yonder lease = rank.newLease();
            assertEquals(rank.id(), lease.world().rank());
            Communicator world = lease.world();
            Window freed = Window.allocate(world, 8);
            MemorySegment windowMemory = freed.memory();
            MemorySegment arenaMemory = lease.newArena().allocate(8);
            freed.fence();
            freed.put(longs(1), rank.next(), 0);
            freed.fence();

            lease.close();
            lease.close();
            assertFalse(windowMemory.scope().isAlive() || arenaMemory.scope().isAlive());
            assertFails(CLOSED, () -> freed.put(longs(1), rank.next(), 0));
            assertFails(CLOSED, lease::newArena);
            assertFails(CLOSED, world::barrier);

            kept.fence();
            assertEquals(0, kept.fetchAndAdd(rank.next(), 0, 1));
            kept.fence();
            assertEquals(1, longAt(kept.memory(), 0));
        }
    }

    @Scenario(ranks = Scenario.WORLD_SIZE)
    void shouldShareOneOrderOfWorldCollectivesAmongLeases(Rank rank) {
        try (Yonder lease = rank.newLease()) {
            for (int round = 0; round < 4; round++) {
                Yonder either = (rank.id() + round) % 2 == 0 ? lease : rank.yonder();
                assertEquals(10 + 5 * round, either.world().allreduce(rank.id() + round, SUM));
            }
        }
    }
}
