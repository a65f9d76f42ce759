package dev.yonder.itests.windows;

import static dev.yonder.ErrorCode.REVOKED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.Communicator;
import dev.yonder.harness.Await;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

class RevokeTest {
    @Scenario(ranks = 5)
    void shouldEndEveryWaitNowAndLaterOnEveryMember(Rank rank) {
        Communicator communicator = rank.communicator().duplicate();
        try (Window locked = Window.allocate(communicator, 8);
                Window fenced = Window.allocate(communicator, 8);
                Window active = Window.allocate(communicator, 8);
                Epoch _ = rank.id() == 0 ? locked.lock(EXCLUSIVE, 0) : null) {
            rank.barrier();
            List<Executable> waits = List.of(
                    communicator::barrier,
                    fenced::fence,
                    () -> locked.lock(SHARED, 0),
                    () -> locked.tryLock(EXCLUSIVE, 0, Await.DEADLINE),
                    locked::lockAll,
                    () -> locked.awaitNotification(0),
                    () -> locked.awaitNotification(0),
                    () -> locked.awaitNotification(0, Await.DEADLINE),
                    () -> locked.awaitAnyNotification(Await.DEADLINE),
                    () -> active.start(communicator.group(0)),
                    () -> active.post(communicator.group(0)).close());
            List<Task> waiters = (rank.id() == 0 ? Stream.<Executable>empty() : waits.stream())
                    .map(wait -> Task.start(() -> assertFails(REVOKED, wait)).awaitParked())
                    .toList();
            rank.barrier();
            if (rank.id() == 0) {
                communicator.revoke();
                communicator.revoke();
            }
            waiters.forEach(Task::join);
            waits.forEach(wait -> assertFails(REVOKED, wait));
            assertFails(REVOKED, communicator::duplicate);
            assertFails(REVOKED, () -> Window.allocate(communicator, 8));
        }
        assertEquals(5, communicator.shrink().allreduce(1, SUM));
    }

    @Scenario
    void shouldCompleteWhatWasAcceptedAndRefuseWhatFollows(Rank rank) {
        Communicator communicator = rank.communicator().duplicate();
        Window window = Window.allocate(communicator, 8);
        MemorySegment memory = window.memory();
        try (window) {
            try (Epoch _ = window.lockAll()) {
                window.put(longs(7), rank.next(), 0);
                rank.barrier();
                communicator.revoke();
                assertFails(REVOKED, () -> window.flush(rank.next()));
                assertFails(REVOKED, window::flushAll);
                assertFails(REVOKED, () -> window.put(longs(8), rank.next(), 0));
                assertFails(REVOKED, () -> window.fetchAndAdd(rank.next(), 0, 1));
            }
            rank.barrier();
            assertEquals(7, longAt(window.memory(), 0));
        }
        assertFalse(memory.scope().isAlive());
    }

    @Scenario
    void shouldLeaveOtherCommunicatorsAndTheirWindowsAlone(Rank rank) {
        Communicator communicator = rank.communicator().duplicate();
        Communicator copy = communicator.duplicate();
        try (Window window = Window.allocate(copy, 8)) {
            if (rank.id() == 2) {
                communicator.revoke();
            }
            assertFails(REVOKED, communicator::barrier);
            window.fence();
            assertEquals(3, copy.allreduce(1, SUM));
        }
    }

    @Scenario(ranks = 5)
    void shouldReachMembersThatAreStillMakingTheCommunicator(Rank rank) {
        Communicator communicator = rank.communicator().duplicate();
        for (int round = 0; round < 20; round++) {
            if (round % 5 == rank.id()) {
                communicator.revoke();
            }
            assertFails(REVOKED, communicator::barrier);
            communicator =
                    round % 2 == 0 ? communicator.shrink() : rank.communicator().duplicate();
        }
    }
}
