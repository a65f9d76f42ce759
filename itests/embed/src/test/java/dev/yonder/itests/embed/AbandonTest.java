package dev.yonder.itests.embed;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Communicator;
import dev.yonder.Group;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Job;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code Yonder.abandon}. No job here notices silence, so a peer that sees the loss has seen the member stop. */
class AbandonTest {
    private static Job start(int size, String transport) {
        return Job.startInJvm(
                size, "transport.only=" + transport, "core.timeout=1h", "core.grace=1h", "log.level=error");
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldFailTheSurvivorsWaitsAndLetThemShrink(String transport) {
        try (Job job = start(3, transport)) {
            job.onAll(rank -> {
                Window window = rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES));
                Epoch _ = rank.id() == 1 ? window.lock(LockType.EXCLUSIVE, 0) : null;
            });
            List<Integer> survivors = List.of(0, 2);
            job.on(
                    survivors,
                    rank -> rank.keep(
                            "barrier",
                            Task.start(() -> assertPeerFailed(1, rank::barrier)).awaitParked()));

            job.on(1, rank -> rank.yonder().abandon());

            job.on(survivors, rank -> {
                rank.kept("barrier", Task.class).join();
                assertThat(rank.communicator().failedRanks()).containsExactly(1);
                Communicator shrunk = rank.communicator().shrink();
                assertThat(shrunk.allgather(rank.id())).containsExactly(0, 2);
            });
            job.on(2, rank -> {
                try (Epoch epoch = rank.kept("window", Window.class).lock(LockType.EXCLUSIVE, 0)) {
                    assertThat(epoch.previousHolderFailed()).isTrue();
                }
            });
            job.finish().succeeded();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldEndTheMembersBlockedAndLaterCallsWithClosed(String transport) {
        try (Job job = start(2, transport)) {
            job.onAll(rank -> {
                Window window = rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES));
                Epoch _ = rank.id() == 1 ? window.lock(LockType.EXCLUSIVE, 1) : null;
            });
            job.on(0, rank -> {
                Yonder other = rank.newLease();
                Communicator world = rank.communicator();
                Window window = rank.kept("window", Window.class);
                Request<?> receive = world.receiveAsync(longs(0), 1, 0);
                List<Task> blocked = List.of(
                        Task.start(() -> assertFails(CLOSED, world::barrier)).awaitParked(),
                        Task.start(() -> assertFails(CLOSED, receive::await)).awaitParked(),
                        Task.start(() -> assertFails(CLOSED, () -> window.lock(LockType.EXCLUSIVE, 1)))
                                .awaitParked());

                rank.yonder().abandon();

                blocked.forEach(Task::join);
                assertFails(CLOSED, rank.yonder()::world);
                assertFails(CLOSED, other::newArena);
                assertFails(CLOSED, world::barrier);
                assertFails(CLOSED, () -> window.lock(LockType.SHARED, 0));
                rank.yonder().abandon();
                rank.yonder().close();
                other.close();
            });
        }
    }

    /** The member has never made these calls, so their classes are not loaded when it is abandoned. */
    @Test
    void shouldRefuseCallsThatTheMemberHasNotMadeBefore() {
        Yonder yonder = Yonder.builder().start();
        Communicator world = yonder.world();
        Group self = world.group(0);
        try (Window window = Window.allocate(world, Long.BYTES);
                Epoch _ = window.lockAll()) {
            yonder.abandon();
            assertFails(CLOSED, () -> world.exclusiveScan(1, SUM));
            assertFails(CLOSED, window::fence);
            assertFails(CLOSED, () -> window.post(self));
            assertFails(CLOSED, () -> window.putAsync(longs(1), 0, 0).await());
        }
    }

    @Test
    void shouldEndACloseThatWaitsForPeers() {
        try (Job job = start(2, "shm")) {
            job.on(0, rank -> {
                Task closing =
                        Task.start(() -> closeUnlessAbandoned(rank.yonder())).awaitParked();
                rank.yonder().abandon();
                closing.join();
            });
        }
    }

    private static void closeUnlessAbandoned(Yonder yonder) {
        try {
            yonder.close();
        } catch (YonderException e) {
            assertThat(e.code()).isEqualTo(CLOSED);
        }
    }

    @Test
    void shouldDoNothingOnAClosedLease() {
        try (Yonder open = Yonder.join()) {
            Yonder closed = Yonder.join();
            closed.close();

            closed.abandon();

            assertThat(open.world().allreduce(1, SUM)).isEqualTo(1);
        }
    }
}
