package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that are stuck, or only look it. */
final class WaitsTest {
    private static final String CYCLE = "a cycle of waits";

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldShowAndLogCollectivesThatCross(String transport) {
        try (Job job = Job.start(3, "--transport", transport)) {
            job.onAll(rank -> {
                rank.keep("other", rank.communicator().duplicate());
                rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES));
            });
            var _ = job.begin(0, Rank::barrier);
            var _ = job.begin(1, rank -> rank.kept("window", Window.class).fence());
            var _ = job.begin(2, rank -> rank.kept("other", Communicator.class).allreduce(1, ReduceOp.SUM));

            assertThat(awaitWaits(job, 3))
                    .map(row -> row.get("rank") + " " + row.get("call").getAsString() + " " + row.get("waitsFor"))
                    .containsExactly("0 barrier [1]", "1 Window.fence [0]", "2 allreduce SUM of 8 bytes of INT64 [0]");
            assertThat(awaitCycle(job))
                    .contains("rank 0 in barrier on ", "rank 1 in Window.fence on ")
                    .doesNotContain("rank 2 in");
        }
    }

    @Test
    void shouldLogACycleThroughALockAReceiveAndABarrierOnce() {
        try (Job job = Job.start(3)) {
            job.onAll(rank -> {
                rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES));
                rank.keep("pair", rank.communicator().split(rank.id() == 1 ? 1 : 0, 0));
            });
            var _ = job.begin(job.live(), rank -> {
                Window window = rank.kept("window", Window.class);
                if (rank.id() == 1) {
                    Epoch _ = window.lock(LockType.EXCLUSIVE, 2);
                }
                rank.barrier();
                switch (rank.id()) {
                    case 0 -> window.lock(LockType.SHARED, 2).close();
                    case 1 -> rank.communicator().receive(Bytes.zeros(8), 2, 9);
                    default -> rank.kept("pair", Communicator.class).barrier();
                }
            });

            String cycle = awaitCycle(job);
            List<JsonObject> waits = awaitWaits(job, 3);

            assertThat(cycle)
                    .containsPattern("^\\d{4}-\\S+Z yonder: rank \\d: warn: ")
                    .contains(
                            "rank 0 in shared lock of target 2",
                            "rank 1 in receive",
                            "rank 2 in barrier",
                            "at dev.yonder.cli.WaitsTest.");
            assertThat(waits).map(row -> row.get("waitsFor").toString()).containsExactly("[1]", "[2]", "[0]");
            assertThat(waits).allMatch(row -> row.get("at").getAsString().startsWith("dev.yonder.cli.WaitsTest."));
            awaitWaited(job, waits.getFirst().get("waitedMs").getAsLong() + 4000);
            assertThat(job.launcher().err()).containsOnlyOnce(CYCLE);
            assertThat(job.sandbox()
                            .yonder("top", Job.NAME, "--samples", "1", "--interval", "10ms")
                            .out())
                    .contains(CYCLE, "rank 2: 1 thread has waited");
        }
    }

    @Test
    void shouldLogNoCycleForAChainThatEndsInASlowRank() {
        try (Job job = Job.start(3)) {
            job.onAll(Rank::barrier);
            var chain = job.begin(List.of(0, 1), rank -> {
                if (rank.id() == 1) {
                    rank.communicator().receive(Bytes.zeros(8), 2, 9);
                }
                rank.barrier();
            });

            assertThat(awaitWaits(job, 2))
                    .map(row -> row.get("rank") + " " + row.get("waitsFor"))
                    .containsExactly("0 [1]", "1 [2]");
            awaitWaited(job, 5000);
            job.on(2, rank -> {
                rank.communicator().send(Bytes.zeros(8), 1, 9);
                rank.barrier();
            });
            job.await(chain);

            assertThat(waits(job)).isEmpty();
            assertThat(job.finish().succeeded().err()).isEmpty();
        }
    }

    @Test
    void shouldNameALocksHolderAndPassItOnWhileItsTargetIsFrozen() {
        try (Job job = Job.start(3)) {
            job.onAll(rank -> {
                Window window = rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES));
                rank.keep("release", new CountDownLatch(1));
                rank.keep("held", new CountDownLatch(1));
                try (Epoch _ = window.lock(LockType.EXCLUSIVE, 2)) {
                    window.fetchAndAdd(2, 0, 1);
                }
            });
            var holder = job.begin(0, rank -> {
                try (Epoch _ = rank.kept("window", Window.class).lock(LockType.EXCLUSIVE, 2)) {
                    rank.kept("held", CountDownLatch.class).countDown();
                    rank.kept("release", CountDownLatch.class).await();
                }
            });
            job.on(0, rank -> rank.kept("held", CountDownLatch.class).await());
            Processes.freeze(job.process(2));
            try {
                var waiter = job.begin(1, rank -> {
                    Window window = rank.kept("window", Window.class);
                    try (Epoch _ = window.lock(LockType.EXCLUSIVE, 2)) {
                        assertThat(window.fetchAndAdd(2, 0, 1)).isEqualTo(3);
                    }
                });
                Await.until(
                        "it has waited for the holder",
                        () -> Json.rows(job.ctl("--rank", "1", "waits", "--json")).stream()
                                .anyMatch(row -> row.get("waitedMs").getAsLong() > 1500
                                        && row.get("waitsFor").toString().equals("[0]")));
                job.on(0, rank -> rank.kept("release", CountDownLatch.class).countDown());
                job.await(List.of(holder, waiter));
            } finally {
                Processes.thaw(job.process(2));
            }
        }
    }

    @Test
    void shouldListAWaitThatOtherTrafficKeepsBusy() {
        try (Job job = Job.start(2, "--transport", "tcp")) {
            job.onAll(rank -> rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES)));
            job.on(1, rank -> rank.keep("stop", new AtomicBoolean()));
            var traffic = job.begin(1, rank -> {
                Window window = rank.kept("window", Window.class);
                try (Epoch _ = window.lockAll()) {
                    while (!rank.kept("stop", AtomicBoolean.class).get()) {
                        window.fetchAndAdd(0, 0, 1);
                    }
                }
                rank.communicator().send(Bytes.zeros(8), 0, 1);
            });
            var receive = job.begin(
                    0,
                    rank -> rank.communicator()
                            .receiveAsync(Bytes.zeros(8), 1, 1)
                            .await());

            Await.until("it is listed", () -> job.ctl("--rank", "0", "waits").contains("receiveAsync"));
            job.on(1, rank -> rank.kept("stop", AtomicBoolean.class).set(true));
            job.await(List.of(traffic, receive));
        }
    }

    private static List<JsonObject> waits(Job job) {
        return Json.rows(job.ctl("waits", "--json"));
    }

    private static List<JsonObject> awaitWaits(Job job, int count) {
        Await.until(count + " threads wait", () -> waits(job).size() == count);
        return waits(job);
    }

    private static void awaitWaited(Job job, long ms) {
        Await.until(
                "the wait has lasted",
                () -> waits(job).getFirst().get("waitedMs").getAsLong() > ms);
    }

    private static String awaitCycle(Job job) {
        Await.until("a cycle is logged", () -> job.launcher().err().matches("(?s).*" + CYCLE + ".*\n"));
        return job.launcher()
                .err()
                .lines()
                .filter(line -> line.contains(CYCLE))
                .findFirst()
                .orElseThrow();
    }
}
