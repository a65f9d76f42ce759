package dev.yonder.itests.cluster;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.itests.cluster.Programs.YONDER;
import static dev.yonder.itests.cluster.Programs.join;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** One job, joined by environment, with two ranks on each host. The last test splits it. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ThreeHostsTest {
    private static final int SIZE = 2 * Hosts.COUNT;
    private static final Duration TIMEOUT = Duration.ofSeconds(Long.getLong("yonder.test.silence", 3) * 3);
    private static final int BLOCK_BYTES = 300_000;

    /** The root is on eth0, and each host names eth1 in its own way. */
    private static final List<String> INTERFACES = List.of("eth1", "10.78.0.0/24", "ib0, fd99::/64, 10.78.0.3");

    private static Hosts hosts;
    private static Job job;

    /** Not before all, where a skip would go unreported. */
    @BeforeEach
    void startJobOnce() {
        if (job == null) {
            startJob();
        }
    }

    private static void startJob() {
        hosts = hosts == null ? new Hosts() : hosts;
        job = Job.startBy(SIZE, (sandbox, program) -> {
            List<List<String>> ranks = new ArrayList<>();
            for (int rank = 0; rank < SIZE; rank++) {
                ranks.add(join(
                        hosts.enter(rank / 2),
                        Programs.env(Programs.place(sandbox, rank, SIZE, "10.77.0.1:7000")),
                        List.of("YONDER_INTERFACE=" + INTERFACES.get(rank / 2), YONDER, "exec"),
                        List.of("--set", "core.timeout=" + TIMEOUT.toSeconds() + "s"),
                        program));
            }
            return sandbox.startProgram(Map.of(), Programs.sideBySide(ranks));
        });
        job.onAll(ThreeHostsTest::assertShmWithinHostsAndTcpBetween);
    }

    @AfterAll
    static void closeAll() {
        try (Hosts _ = hosts;
                Job ending = job) {
            if (ending != null) {
                ending.finish().succeeded();
            }
        }
    }

    private static void assertShmWithinHostsAndTcpBetween(Rank rank) {
        for (int peer = 0; peer < SIZE; peer++) {
            assertThat(rank.communicator().transportTo(peer))
                    .isEqualTo(peer == rank.id() ? "self" : peer / 2 == rank.id() / 2 ? "shm" : "tcp");
        }
    }

    private static String onFirstHost(String... arguments) {
        return hosts.yonder(job.sandbox(), 0, Map.of(), List.of(arguments))
                .awaitExit()
                .succeeded()
                .out();
    }

    private static List<Integer> ranksIn(JsonElement rows) {
        return rows.getAsJsonArray().asList().stream()
                .map(row -> row.getAsJsonObject().get("rank").getAsInt())
                .distinct()
                .toList();
    }

    @Test
    void shouldListenAndTalkOnlyOnTheChosenInterface() {
        for (int host = 0; host < Hosts.COUNT; host++) {
            String sockets = job.sandbox()
                    .startProgram(
                            Map.of(),
                            join(
                                    hosts.enter(host),
                                    List.of("ss", "-Htn", "state", "listening", "state", "established")))
                    .awaitExit()
                    .succeeded()
                    .out();
            String own = "10.78.0." + (host + 1);
            assertThat(sockets.lines().map(line -> line.split(" +", -1)[3]))
                    .hasSizeGreaterThanOrEqualTo(12)
                    // The root stays where job.root says.
                    .allMatch(local -> local.contains(own) || local.endsWith(":7000"));
        }
    }

    @Test
    void shouldReachEveryHostFromOneWithCtlAndTop() {
        assertThat(onFirstHost("jobs", "--json")).contains("\"size\":6,\"ranks\":[0,1]");

        onFirstHost("ctl", Job.NAME, "stop", "transport-shm");
        job.onAll(rank ->
                assertThat(rank.communicator().transportTo(rank.id() ^ 1)).isEqualTo("tcp"));
        onFirstHost("ctl", Job.NAME, "start", "transport-shm");
        job.onAll(ThreeHostsTest::assertShmWithinHostsAndTcpBetween);

        assertThat(ranksIn(JsonParser.parseString(onFirstHost("ctl", Job.NAME, "--rank", "5", "routes", "--json"))))
                .containsExactly(5);
        JsonObject sample = JsonParser.parseString(
                        onFirstHost("top", Job.NAME, "--samples", "1", "--interval", "100ms", "--json"))
                .getAsJsonObject();
        assertThat(ranksIn(sample.get("routes"))).containsExactly(0, 1, 2, 3, 4, 5);
    }

    @Test
    void shouldLoseNothingWhenACutHealsWithinTheTimeout() {
        job.onAll(rank -> {
            rank.keep("rounds", new AtomicLong());
            rank.keep("stop", new AtomicBoolean());
        });
        List<CompletableFuture<?>> load = job.begin(job.live(), ThreeHostsTest::runCheckedLoad);
        awaitRounds(3);

        hosts.plug(1, false);
        long atTheCut = job.ask(0, ThreeHostsTest::rounds);
        // Past half of the timeout, where the ranks start to doubt the link.
        assertThat(Await.within(
                        TIMEOUT.multipliedBy(3).dividedBy(5),
                        () -> load.stream().anyMatch(Future::isDone)))
                .isFalse();
        assertThat(job.<Long>ask(0, ThreeHostsTest::rounds)).isLessThanOrEqualTo(atTheCut + 1);
        hosts.plug(1, true);

        awaitRounds(atTheCut + 4);
        job.on(0, rank -> rank.kept("stop", AtomicBoolean.class).set(true));
        job.await(load);
        job.onAll(rank -> assertThat(rank.communicator().failedRanks()).isEmpty());
    }

    private static long rounds(Rank rank) {
        return rank.kept("rounds", AtomicLong.class).get();
    }

    private static void awaitRounds(long wanted) {
        job.on(0, rank -> Await.until("the load goes on", () -> rounds(rank) >= wanted));
    }

    /** Each rank counts, writes and reads on the next host. A lost or repeated operation shows. */
    private static void runCheckedLoad(Rank rank) {
        int target = (rank.id() + 2) % SIZE;
        try (Window window = Window.allocate(rank.communicator(), Long.BYTES + BLOCK_BYTES);
                Epoch _ = window.lock(LockType.EXCLUSIVE, target)) {
            do {
                long round = rounds(rank);
                MemorySegment block = Bytes.random(round * SIZE + rank.id(), BLOCK_BYTES);
                MemorySegment seen = Bytes.zeros(BLOCK_BYTES);
                window.put(block, target, Long.BYTES);
                window.accumulate(Bytes.longs(2), DataType.INT64, ReduceOp.SUM, target, 0);
                assertThat(window.fetchAndAdd(target, 0, 1)).isEqualTo(3 * round + 2);
                window.flush(target);
                window.getAsync(seen, target, Long.BYTES).await();
                Bytes.assertSameBytes(block, seen, "round " + round);
                rank.kept("rounds", AtomicLong.class).incrementAndGet();
            } while (rank.communicator()
                            .allreduce(rank.kept("stop", AtomicBoolean.class).get() ? 1 : 0, ReduceOp.MAX)
                    == 0);
        }
    }

    /** Hosts 0 and 1 see each other's processes, so either could kill the other's silent ranks, and must not. */
    @Test
    @Order(Integer.MAX_VALUE)
    void shouldGoOnWithoutTheHostBeyondACutThatStays() {
        job.onAll(rank -> {
            rank.keep("window", Window.allocate(rank.communicator(), Long.BYTES))
                    .lockAll();
            rank.barrier();
        });

        hosts.plug(1, false);

        job.onAll(rank -> {
            int[] lost = {2, 3};
            try (Window window = rank.kept("window", Window.class)) {
                if (rank.id() / 2 == 1) {
                    assertFails(ErrorCode.NO_QUORUM, () -> window.fetchAndAdd(5, 0, 1));
                    return;
                }
                assertPeerFailed(2, () -> window.fetchAndAdd(2, 0, 1));
                Await.until(
                        "all beyond the cut have failed",
                        () -> rank.communicator().failedRanks().length >= lost.length);
                assertThat(rank.communicator().failedRanks()).isEqualTo(lost);
                assertThat(window.fetchAndAdd(rank.id() ^ 1, 0, 1)).isZero();
                assertThat(rank.communicator().shrink().size()).isEqualTo(SIZE - lost.length);
            }
        });
        assertThat(job.live()).hasSize(SIZE);
        assertThat(ranksIn(JsonParser.parseString(onFirstHost("ctl", Job.NAME, "list", "--json"))))
                .containsExactly(0, 1, 4, 5);
    }
}
