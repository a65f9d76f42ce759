package dev.yonder.itests.faults;

import static dev.yonder.DataType.INT64;
import static dev.yonder.ErrorCode.NO_BACKEND;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.window.Window;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Faults that must cost no rank. The tests share one TCP job, which has to end well after all of them. */
class RouteFaultTest {
    private static final int SIZE = 3;
    private static final Duration GRACE = Jobs.SILENCE.plusSeconds(1);

    private static Job job;

    @BeforeAll
    static void startJob() {
        job = Jobs.start(SIZE, "tcp", "--set", "core.grace=" + GRACE.toSeconds() + "s");
    }

    @AfterAll
    static void finishJob() {
        try (Job ending = job) {
            ending.finish().succeeded();
        }
    }

    private static Set<Integer> portsOfRanks() {
        return OwnSocket.listeningPorts(job.live().stream().map(job::process).toList());
    }

    @Test
    void shouldResumeBrokenConnectionsWithNothingLostOrRepeated() {
        Set<Integer> ports = portsOfRanks();
        CheckedLoad.during(
                job,
                () -> job.onAll(rank -> {
                    SplittableRandom random = new SplittableRandom(rank.id());
                    for (long broken = 0; broken < 30; broken += OwnSocket.breakConnections(ports)) {
                        // Now and then a break comes so soon after the last that it hits the recovery.
                        if (random.nextInt(3) > 0) {
                            CheckedLoad.of(rank).awaitProgress();
                        }
                        LockSupport.parkNanos(random.nextLong(5_000_000));
                    }
                }));
    }

    @Test
    void shouldMoveAFailingRouteToTheNextTransportAndSaySoOnce() {
        job.on(0, rank -> rank.keep("flight", new Flight("dev.yonder.Swap")));
        CheckedLoad.during(job, () -> {
            job.onAll(rank -> rank.keep("flaky", new FlakyTransport(rank)));
            job.onAll(rank -> awaitRoutes(rank, FlakyTransport.NAME));
            job.on(0, rank -> rank.kept("flaky", FlakyTransport.class).fail());
            job.on(0, rank -> awaitRoutes(rank, "tcp"));
            job.on(
                    1,
                    rank -> assertEquals(
                            FlakyTransport.NAME, rank.communicator().transportTo(2)));
            // Long enough for any retry of the better transport to fail again.
            assertFalse(
                    Await.within(
                            Jobs.SILENCE,
                            () -> warnings().size() > Set.copyOf(warnings()).size()),
                    warnings()::toString);
        });
        List<String> warnings = warnings();
        assertTrue(
                warnings.stream().anyMatch(line -> line.contains(FlakyTransport.REASON)),
                job.launcher().err());
        assertTrue(warnings.size() <= 4, "more than one for each end of two routes: " + warnings);

        List<String> events =
                job.ask(0, rank -> rank.kept("flight", Flight.class).land(rank));
        assertTrue(events.stream().anyMatch(event -> event.contains(FlakyTransport.NAME)), events::toString);
        job.onAll(rank -> rank.kept("flaky", FlakyTransport.class).close());
        job.onAll(rank -> awaitRoutes(rank, "tcp"));
    }

    private static List<String> warnings() {
        return job.launcher()
                .err()
                .lines()
                .filter(line -> line.contains("warn") && line.contains("falls back to tcp"))
                .toList();
    }

    private static void awaitRoutes(Rank rank, String transport) {
        for (int peer : new int[] {rank.next(), rank.previous()}) {
            Await.until(
                    "the route uses " + transport,
                    () -> rank.communicator().transportTo(peer).equals(transport));
        }
    }

    @Test
    void shouldMakeProgressWhileTheLogIsBlocked() {
        job.on(0, rank -> {
            BlockedStderr stderr = rank.keep("stderr", new BlockedStderr());
            rank.keep("flaky", new FlakyTransport(rank)).failToDisarm();
            Await.until("a warning is held up", stderr::holdsAWriter);
        });
        try {
            job.onAll(Rank::barrier);
        } finally {
            job.on(0, rank -> {
                rank.kept("stderr", BlockedStderr.class).close();
                rank.kept("flaky", FlakyTransport.class).close();
            });
        }
        job.launcher()
                .awaitWhileRunning(
                        "the warning comes out", () -> job.launcher().err().contains("transport flaky failed"));
    }

    @Test
    void shouldPauseWhileTheOnlyTransportIsAway() {
        CheckedLoad.during(
                job,
                () -> job.on(1, rank -> {
                    for (int i = 0; i < 5; i++) {
                        Bundles.stop(rank, "tcp");
                        Bundles.start(rank, "tcp");
                        CheckedLoad.of(rank).awaitProgress();
                    }
                }));
    }

    @Test
    void shouldFailWithNoBackendAfterTheGraceAndWorkAgainOnItsReturn() {
        job.onAll(rank ->
                rank.keep("window", Window.allocate(rank.communicator(), 8)).fence());
        job.on(0, rank -> {
            Window window = rank.kept("window", Window.class);
            long stoppedNs = System.nanoTime();
            Bundles.stop(rank, "tcp");
            window.accumulate(longs(100), INT64, SUM, 1, 0);
            assertFails(NO_BACKEND, () -> window.fetchAndAdd(1, 0, 10));
            assertTrue(System.nanoTime() - stoppedNs >= GRACE.toNanos(), "it failed within the grace period");
            assertFails(NO_BACKEND, () -> window.flush(1));
            assertEquals(0, window.fetchAndAdd(0, 0, 0), "the rank's own memory needs no transport");

            Bundles.start(rank, "tcp");
            assertEquals(0, window.fetchAndAdd(1, 0, 1), "an operation that failed was applied");
        });
        job.onAll(rank -> {
            try (Window window = rank.kept("window", Window.class)) {
                if (rank.id() <= 1) {
                    assertFails(NO_BACKEND, window::fence);
                } else {
                    window.fence();
                }
                assertEquals(rank.id() == 1 ? 1 : 0, longAt(window.memory(), 0));
            }
        });
    }

    @Test
    void shouldWaitLongerThanTheTimeoutForAPeerThatLives() {
        List<CompletableFuture<?>> waits = new ArrayList<>(job.begin(List.of(0, 2), Rank::barrier));
        assertFalse(
                Await.within(Jobs.SILENCE.plusSeconds(1), () -> waits.stream().anyMatch(CompletableFuture::isDone)));
        waits.add(job.begin(1, Rank::barrier));
        job.await(waits);
    }

    @Test
    void shouldDropStrangersAndNothingElse() {
        Set<Integer> ranksPorts = portsOfRanks();
        assertTrue(ranksPorts.size() >= 2 * SIZE, "each rank listens for peers and for ctl: " + ranksPorts);
        CheckedLoad.during(job, () -> {
            try (Strangers strangers = new Strangers()) {
                for (int port : OwnSocket.listeningPorts(job.launcher().family())) {
                    strangers.callBadly(port);
                    strangers.callSilently(port, 20);
                }
                // Honest callers get in past the silent ones: rank 2 connects to its peers anew, and so does ctl.
                job.on(2, rank -> {
                    Bundles.stop(rank, "tcp");
                    Bundles.start(rank, "tcp");
                    CheckedLoad.of(rank).awaitProgress();
                });
                assertTrue(job.ctl("list").contains("transport-tcp"));
                strangers.awaitAllDropped();
            }
        });
    }
}
