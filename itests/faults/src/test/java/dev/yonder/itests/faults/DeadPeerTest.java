package dev.yonder.itests.faults;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.TIMEOUT;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** What each call does about a dead peer. The tests share a job, and each costs it member 0, so world rank 0 goes first. */
@ParameterizedClass
@ValueSource(strings = {"shm", "tcp"})
class DeadPeerTest {
    /** Three to remain, and one for each test. */
    private static final int SIZE = 7;

    private static Job job;

    private final String transport;
    private final List<Integer> members = job.live();
    private final int victim = members.getFirst();
    private final List<Integer> survivors = Jobs.without(members, victim);

    DeadPeerTest(String transport) {
        this.transport = transport;
    }

    @BeforeParameterizedClassInvocation
    static void startJob(String transport) {
        job = Jobs.start(SIZE, transport);
    }

    @AfterParameterizedClassInvocation
    static void finishJob() {
        try (Job ending = job) {
            Jobs.finishAfterLoss(ending);
        }
    }

    @BeforeEach
    void openWindow() {
        job.onAll(rank -> rank.keep("window", Window.allocate(Jobs.members(rank), 16)));
    }

    @AfterEach
    void closeWindowAndShrink() {
        job.on(survivors, rank -> window(rank).close());
        Jobs.shrink(job, survivors);
    }

    private static Window window(Rank rank) {
        return rank.kept("window", Window.class);
    }

    private void killVictim() {
        job.process(victim).destroyForcibly();
        awaitDetection();
    }

    private void awaitDetection() {
        job.on(
                survivors,
                rank -> Await.until("the loss is seen", () -> Jobs.members(rank).failedRanks().length > 0));
    }

    @Test
    void shouldEndEveryWaitThatNeedsTheDeadRank() {
        int dead = victim;
        job.onAll(rank -> {
            Communicator all = Jobs.members(rank);
            Communicator forBarrier = all.duplicate();
            Window fenced = Window.allocate(all.duplicate(), 8);
            Window active = Window.allocate(all, 8);
            if (all.rank() == 0) {
                window(rank).lock(EXCLUSIVE, 0);
            }
            all.barrier();
            if (all.rank() == 0) {
                return;
            }
            List<Executable> waits = List.of(
                    forBarrier::barrier,
                    fenced::fence,
                    () -> window(rank).lock(SHARED, 0),
                    () -> window(rank).awaitNotification(0),
                    () -> active.start(all.group(0)),
                    () -> active.post(all.group(0)).close());
            List<Task> waiters = waits.stream()
                    .map(wait -> Task.start(() -> assertPeerFailed(dead, wait)).awaitParked())
                    .toList();
            rank.<Runnable>keep("rest", () -> {
                waiters.forEach(Task::join);
                active.close();
                fenced.close();
                assertPeerFailed(dead, () -> Window.allocate(all, 8));
                assertPeerFailed(dead, () -> all.split(0, 0));
            });
        });
        killVictim();
        job.on(survivors, rank -> rank.kept("rest", Runnable.class).run());
    }

    @Test
    void shouldFailWhatWasOnItsWayAndFinishWithTheLiving() {
        int dead = victim;
        // The caller's own memory is never mapped by peers, so on shm too these operations wait for their target.
        job.onAll(rank -> {
            Window over = rank.keep(
                    "over", Window.over(Jobs.members(rank), Arena.ofAuto().allocate(16, 8)));
            rank.keep("epoch", over.lockAll());
            Jobs.members(rank).barrier();
        });
        Processes.freeze(job.process(victim));
        job.on(survivors, rank -> {
            Window over = rank.kept("over", Window.class);
            Request<Void> get = over.getAsync(longs(0), 0, 0);
            over.put(longs(1), 0, 8);
            over.accumulate(longs(1), INT64, SUM, 1, 0);
            assertFails(TIMEOUT, () -> get.await(Duration.ofMillis(10)));
            rank.keep("get", get);
        });
        killVictim();
        job.on(survivors, rank -> {
            try (Window over = rank.kept("over", Window.class)) {
                assertPeerFailed(dead, rank.kept("get", Request.class)::await);
                assertPeerFailed(dead, over::flushAll);
                assertPeerFailed(dead, over::flushAll);
                over.flush(1);
                Communicator living = Jobs.members(rank).shrink();
                assertEquals(living.size(), over.fetchAndAdd(1, 0, 0));
                assertPeerFailed(dead, rank.kept("epoch", Epoch.class)::close);
                try (Epoch _ = over.lockAll()) {
                    over.flushAll();
                }
            }
        });
    }

    @Test
    void shouldTellHoldersOfTheDeadRanksLockUpToTheNextExclusiveOne() {
        job.on(members.get(2), rank -> rank.keep("held", window(rank).lock(EXCLUSIVE, 2)));
        job.on(victim, rank -> {
            window(rank).lock(EXCLUSIVE, 1);
            Task.start(() -> window(rank).lock(EXCLUSIVE, 2)).awaitParked();
        });
        killVictim();
        job.on(survivors, rank -> assertTold(true, window(rank).lock(SHARED, 1)));
        job.on(members.get(2), rank -> rank.kept("held", Epoch.class).close());
        job.on(survivors, rank -> assertTold(false, window(rank).lock(EXCLUSIVE, 2)));
        job.on(survivors, rank -> assertTold(true, window(rank).lockAll()));
        job.on(members.get(3), rank -> assertTold(true, window(rank).lock(EXCLUSIVE, 1)));
        job.on(survivors, rank -> assertTold(false, window(rank).lockAll()));
    }

    private static void assertTold(boolean expected, Epoch epoch) {
        try (epoch) {
            assertEquals(expected, epoch.previousHolderFailed());
        }
    }

    @Test
    void shouldTellEveryListenerAndTheRecorderOfARankThatExitsWithoutClosing() {
        int dead = victim;
        int observer = survivors.getFirst();
        job.on(observer, rank -> rank.keep("flight", new Flight("dev.yonder.Fault")));
        job.on(survivors, rank -> {
            CompletableFuture<Boolean> release = new CompletableFuture<>();
            CompletableFuture<int[]> seenByListener = new CompletableFuture<>();
            List<Integer> afterClose = new CopyOnWriteArrayList<>();
            try (Yonder closed = Yonder.join()) {
                closed.onPeerFailure(afterClose::add);
            }
            Yonder lease = Yonder.join();
            lease.onPeerFailure(_ -> release.join());
            lease.onPeerFailure(_ -> {
                throw new IllegalStateException("from a listener");
            });
            lease.onPeerFailure(peer -> {
                if (peer == dead) {
                    seenByListener.complete(lease.world().failedRanks());
                }
            });
            rank.<Runnable>keep("rest", () -> {
                assertArrayEquals(IntStream.rangeClosed(0, dead).toArray(), seenByListener.join());
                List<Integer> late = new CopyOnWriteArrayList<>();
                lease.onPeerFailure(late::add);
                Await.until("a late listener is told", () -> late.contains(dead));
                assertFalse(afterClose.contains(dead), "a closed lease's listener was called");
                release.complete(true);
                lease.close();
            });
        });
        CompletableFuture<?> _ = job.begin(victim, _ -> System.exit(0));
        job.on(survivors, rank -> rank.kept("rest", Runnable.class).run());
        Await.until("the victim has ended", () -> Processes.hasEnded(job.process(victim)));

        List<String> events =
                job.ask(observer, rank -> rank.kept("flight", Flight.class).land(rank));
        assertTrue(events.stream().anyMatch(event -> event.contains("peer = " + dead)), transport + ": " + events);
    }
}
