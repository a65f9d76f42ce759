package dev.yonder.itests.faults;

import static dev.yonder.Communicator.ANY;
import static dev.yonder.ErrorCode.COLLECTIVE_MISMATCH;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;

import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Signals;
import dev.yonder.harness.Step;
import dev.yonder.harness.Task;
import dev.yonder.harness.Trial;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Swaps, broken links and deaths in the middle of every collective and of messages. */
@SuppressWarnings("EnumOrdinal") // Ordinals only vary the cases.
class CollectiveFaultTest {
    private static final long SEED = Long.getLong("yonder.test.seed", 1);

    @Test
    void shouldGiveRightResultsThroughSwapsAndBrokenLinks() {
        try (Job job = Configuration.SHM.start(3)) {
            swapWhileOneRankIsLate(job, rank -> Bundles.stop(rank, "shm"), "tcp");
            swapWhileOneRankIsLate(job, rank -> Bundles.start(rank, "shm"), "shm");

            Set<Integer> ports = OwnSocket.listeningPorts(
                    job.live().stream().map(job::process).toList());
            job.onAll(rank -> CollectiveLoad.start(rank, rank.communicator()));
            for (int round = 0; round < 6; round++) {
                job.on(round % 3, rank -> {
                    Bundles.stop(rank, "shm");
                    awaitRoutes(rank, "tcp");
                    for (long broken = 0; broken < 4; broken += OwnSocket.breakConnections(ports)) {
                        CollectiveLoad.of(rank).awaitProgress();
                    }
                    Bundles.start(rank, "shm");
                    awaitRoutes(rank, "shm");
                    CollectiveLoad.of(rank).awaitProgress();
                });
            }
            job.onAll(rank -> CollectiveLoad.of(rank).stop());

            job.onAll(CollectiveFaultTest::receiveFromRanksThatClose);
            job.finish().succeeded();
        }
    }

    /** Ranks 0 and 1 are in every collective, with more to send than a mailbox holds, while rank 2 swaps. */
    private static void swapWhileOneRankIsLate(Job job, Step swap, String transport) {
        job.onAll(rank -> {
            List<Runnable> calls = new ArrayList<>();
            for (Collective collective : Collective.values()) {
                Trial trial = Trial.of(rank.communicator().duplicate(), SEED + collective.ordinal(), 300_000);
                calls.add(() -> collective.check(trial));
            }
            Trial ofMessages = Trial.of(rank.communicator().duplicate(), 0, 300_000);
            calls.add(() -> CollectiveLoad.exchange(ofMessages));
            if (rank.id() == 2) {
                rank.barrier();
                swap.run(rank);
                awaitRoutes(rank, transport);
                calls.reversed().forEach(Runnable::run);
            } else {
                List<Task> tasks = calls.stream().map(Task::start).toList();
                tasks.forEach(Task::awaitParked);
                rank.barrier();
                tasks.forEach(Task::join);
            }
        });
    }

    private static void awaitRoutes(Rank rank, String transport) {
        Await.until(
                "the routes use " + transport,
                () -> IntStream.of(rank.next(), rank.previous())
                        .allMatch(peer -> rank.communicator().transportTo(peer).equals(transport)));
    }

    private static void receiveFromRanksThatClose(Rank rank) {
        Communicator world = rank.communicator();
        if (rank.id() == 0) {
            assertFails(COLLECTIVE_MISMATCH, () -> world.receive(longs(0), 1, 9));
            assertFails(COLLECTIVE_MISMATCH, () -> world.receive(longs(0), ANY, 9));
            assertFails(COLLECTIVE_MISMATCH, () -> world.send(Bytes.zeros(100_000), 2, 0));
            for (int origin = 1; origin < 3; origin++) {
                assertSameBytes(
                        longs(origin), world.receive(longs(0), origin, 1).data(), "the last message");
            }
        } else {
            world.send(longs(rank.id()), 0, 1);
        }
        rank.yonder().close();
    }

    @Test
    void shouldFailOrGiveRightResultsWhenRanksDieAndGoOnAfterAShrink() {
        try (Job job = Configuration.MIXED.start(6)) {
            job.onAll(Jobs::keepWorld);
            List<Integer> live = job.live();
            // Rank 1 is on TCP and the others are on shm.
            for (int victim : new int[] {3, 0, 1, 5}) {
                job.on(live, rank -> {
                    leaveMessages(rank, victim);
                    CollectiveLoad.start(rank, Jobs.members(rank));
                });
                job.process(victim).destroyForcibly();
                int member = live.indexOf(victim);
                live = Jobs.without(live, victim);
                job.on(live, rank -> {
                    CollectiveLoad.of(rank).awaitLossInCollectives(victim);
                    assertOnlyShortMessagesOutliveTheirOrigin(Jobs.members(rank), member, victim);
                });
                Jobs.shrink(job, live);
                job.on(live, rank -> CollectiveLoad.of(rank).awaitLossInMessages(victim));
            }
            job.on(live, rank -> {
                CollectiveLoad.start(rank, Jobs.members(rank));
                CollectiveLoad.of(rank).stop();
            });
            Jobs.finishAfterLoss(job);
        }
    }

    /** Rank 0 is the first to shrink, so it never sees rank 1 wait for it there. */
    @Test
    void shouldEndMessagesThatWaitForASurvivorOnceBothShrink() {
        try (Job job = Configuration.SHM.startInJvm(3)) {
            job.onAll(Jobs::keepWorld);
            job.crash(2);
            job.on(List.of(0, 1), rank -> {
                Communicator members = Jobs.members(rank);
                assertPeerFailed(2, () -> members.receive(longs(0), 2, 0));
                if (rank.id() == 1) {
                    Signals.await(rank, "shrinking");
                    members.shrink();
                    return;
                }
                List<Request<?>> requests = List.of(
                        members.sendAsync(Bytes.zeros(100_000), 1, 0),
                        members.sendAsync(Bytes.zeros(100_000), 0, 0),
                        members.receiveAsync(longs(0), 1, 0));
                List<Task> tasks = List.of(
                        Task.start(() -> assertPeerFailed(2, () -> members.send(Bytes.zeros(100_000), 1, 0))),
                        Task.start(() -> assertPeerFailed(2, () -> members.receive(Arena.ofAuto(), 1, 0))));
                tasks.forEach(Task::awaitParked);
                Task shrink = Task.start(members::shrink).awaitParked();
                Signals.raise(rank, "shrinking");
                shrink.join();
                requests.forEach(request -> assertPeerFailed(2, () -> request.await(Duration.ofSeconds(20))));
                tasks.forEach(Task::join);
            });
            Jobs.finishAfterLoss(job);
        }
    }

    /** The victim sends each member a short and a long message, which have arrived once a third has been received. */
    private static void leaveMessages(Rank rank, int victim) {
        Communicator members = Jobs.members(rank);
        for (int target = 0; rank.id() == victim && target < members.size(); target++) {
            members.send(longs(victim), target, 1);
            var _ = members.sendAsync(Bytes.zeros(100_000), target, 2);
            members.send(longs(), target, 3);
        }
        members.receive(longs(), ANY, 3);
    }

    private static void assertOnlyShortMessagesOutliveTheirOrigin(Communicator members, int member, int victim) {
        assertSameBytes(longs(victim), members.receive(longs(0), member, 1).data(), "a dead rank's message");
        assertPeerFailed(victim, () -> members.receive(Bytes.zeros(100_000), member, 2));
        assertPeerFailed(victim, () -> members.receive(longs(0), member, 1));
        assertPeerFailed(victim, () -> members.receiveAsync(longs(0), ANY, 1).await());
        assertPeerFailed(victim, () -> members.send(longs(0), member, 1));
    }
}
