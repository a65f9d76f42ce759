package dev.yonder.itests.faults;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.NO_QUORUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank on this host that is stopped, as by a debugger, under each value of {@code core.onSilence}. */
class PausedRankTest {
    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldWaitForItAndWarnOnce(String transport) {
        try (Job job = Jobs.start(2, transport, "--set", "core.grace=1s")) {
            CheckedLoad.during(job, () -> {
                Processes.freeze(job.process(1));
                assertThat(Await.within(
                                Jobs.SILENCE.multipliedBy(3), () -> job.live().size() < 2))
                        .isFalse();
                assertThat(job.ctl("--rank", "0", "peers"))
                        .containsPattern("0 +1 +\\S+ +silent +\\d{4,} +" + transport + " +yes");
                Processes.thaw(job.process(1));
            });

            assertThat(job.finish().succeeded().err().lines())
                    .singleElement()
                    .asString()
                    .contains(
                            "rank 0 waits for rank 1 (process " + job.process(1).pid() + ")");
        }
    }

    @Test
    void shouldFinishACallToItsFunctionBeforeALeaseCloses() {
        try (Job job = Jobs.start(2, "shm", "--set", "core.grace=2s")) {
            byte[] name = job.ask(1, rank -> {
                Registration served = Registration.ofFunctions(rank.yonder());
                served.onAnyPut((_, _) -> {});
                return served.handle().toBytes();
            });
            Processes.freeze(job.process(1));
            CompletableFuture<?> closing = job.begin(0, rank -> {
                Request<Void> put;
                try (Yonder lease = rank.newLease()) {
                    put = Handle.fromBytes(lease, name).putAsync(longs(1), 0);
                }
                put.await();
            });

            assertThat(Await.within(Duration.ofSeconds(3), closing::isDone)).isFalse();
            Processes.thaw(job.process(1));

            job.await(List.of(closing));
            job.finish().succeeded();
        }
    }

    @Test
    void shouldKillItIfToldTo() {
        try (Job job = Jobs.start(2, "shm", "--set", "core.onSilence=kill")) {
            Processes.freeze(job.process(0));

            job.on(1, rank -> assertPeerFailed(0, rank::barrier));

            assertThat(Processes.hasEnded(job.process(0))).isTrue();
            Jobs.shrink(job, List.of(1));
            Jobs.finishAfterLoss(job);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldVoteItOutIfToldToAndEndAllItsWaits(String transport) {
        try (Job job = Jobs.start(3, transport, "--set", "core.onSilence=cut")) {
            byte[] name = job.ask(
                    1,
                    rank -> rank.keep(
                                    "lent",
                                    Registration.over(
                                            rank.yonder(), Arena.ofAuto().allocate(8)))
                            .handle()
                            .toBytes());
            job.onAll(PausedRankTest::beginWaits);
            Processes.freeze(job.process(0));
            Jobs.shrinkAfterFailureOf(job, 0, List.of(1, 2));
            assertThat(job.ctl("--rank", "2", "peers"))
                    .containsPattern("2 +0 +\\S+ +failed +\\d+ +no\n")
                    .containsPattern("2 +1 +\\S+ +up +\\d+ +" + transport + " +yes\n");

            Processes.thaw(job.process(0));
            job.on(0, rank -> assertIsOut(rank, name));

            assertThat(job.ctl("--rank", "0", "peers")).containsPattern("0 +0 +\\S+ +out ");
            if (transport.equals("shm")) {
                // It could still write to the memory, so it keeps its lock until it leaves.
                job.on(
                        1,
                        rank -> assertPeerFailed(
                                0, () -> rank.kept("window", Window.class).lock(EXCLUSIVE, 1)));
                job.on(0, rank -> rank.yonder().close());
            }
            job.on(1, PausedRankTest::takeOverTheLock);
            job.on(List.of(1, 2), rank -> rank.kept("window", Window.class).close());
            assertThat(job.finish().succeeded().err()).containsOnlyOnce("rank 0 is out of its job");
        }
    }

    /** Rank 0 holds a lock on rank 1 and waits in every way, and rank 2 holds the lock on rank 0. */
    private static void beginWaits(Rank rank) {
        Communicator world = rank.communicator();
        Window window = rank.keep("window", Window.allocate(world, 8));
        Window active = Window.allocate(world.duplicate(), 8);
        Communicator forBarrier = world.duplicate();
        Communicator forAsync = world.duplicate();
        rank.keep("alone", world.split(rank.id(), 0));
        window.memory().copyFrom(longs(7));
        if (rank.id() != 1) {
            rank.keep("epoch", window.lock(EXCLUSIVE, rank.next()));
        }
        rank.barrier();
        if (rank.id() == 0) {
            rank.yonder().onPeerFailure(rank.keep("told", new CopyOnWriteArrayList<Integer>())::add);
            Request<Void> async = forAsync.barrierAsync();
            List<Task> waiters = Stream.<Executable>of(
                            forBarrier::barrier,
                            async::await,
                            () -> world.receive(longs(0), Communicator.ANY, 1),
                            () -> world.send(Bytes.zeros(1 << 20), 1, 1),
                            () -> window.lock(EXCLUSIVE, 0),
                            () -> window.awaitAnyNotification(Await.DEADLINE),
                            () -> active.start(world.group(1)),
                            () -> active.post(world.group(2)).close())
                    .map(wait -> Task.start(() -> assertFails(NO_QUORUM, wait)).awaitParked())
                    .toList();
            rank.<Runnable>keep("waits", () -> waiters.forEach(Task::join));
        }
    }

    private static void assertIsOut(Rank rank, byte[] name) {
        Window window = rank.kept("window", Window.class);
        rank.kept("waits", Runnable.class).run();

        assertFails(NO_QUORUM, () -> window.accumulate(longs(1), INT64, ReduceOp.SUM, 1, 0));
        assertFails(NO_QUORUM, () -> rank.communicator().shrink());
        assertFails(NO_QUORUM, () -> rank.kept("alone", Communicator.class).barrier());
        assertFails(NO_QUORUM, () -> rank.kept("alone", Communicator.class).shrink());
        assertFails(NO_QUORUM, () -> Window.allocate(rank.communicator(), 8));
        assertFails(
                NO_QUORUM,
                () -> Handle.fromBytes(rank.yonder(), name).fetchAsync(0, 8).await());
        assertThat(longAt(window.memory(), 0)).isEqualTo(7);
        assertThat(rank.communicator().failedRanks()).isEmpty();
        assertThat(rank.kept("told", List.class).size()).isZero();
    }

    /** Fails unless rank 1's own lock has been freed for it. */
    private static void takeOverTheLock(Rank rank) {
        try (Epoch epoch = rank.kept("window", Window.class).lock(EXCLUSIVE, 1)) {
            assertThat(epoch.previousHolderFailed()).isTrue();
        }
    }

    static final class Joiner {
        static void main(String[] args) {
            Yonder.join().close();
        }
    }

    @Test
    void shouldRefuseAJobWhoseRanksWouldJudgeItDifferently() {
        try (Sandbox sandbox = new Sandbox()) {
            List<Map<String, String>> places = sandbox.rankEnvironments(2);
            List<Command> ranks = new ArrayList<>();
            for (String setting : List.of("core.onSilence=auto", "job.quorum=none")) {
                List<String> line = new ArrayList<>(List.of("exec", "--set", setting));
                line.addAll(sandbox.program(Joiner.class));
                ranks.add(sandbox.start(places.get(ranks.size()), line));
            }

            assertThat(ranks)
                    .allSatisfy(rank -> assertThat(rank.awaitExit().err())
                            .contains(
                                    "INVALID_ARGUMENT",
                                    "rank 0 has core.onSilence=auto,job.quorum=majority",
                                    "rank 1 has core.onSilence=auto,job.quorum=none"));
        }
    }
}
