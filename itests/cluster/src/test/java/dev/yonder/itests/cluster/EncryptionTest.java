package dev.yonder.itests.cluster;

import static dev.yonder.itests.cluster.Programs.YONDER;
import static dev.yonder.itests.cluster.Programs.join;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.control.JobKey;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Loopback;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What someone on the network between hosts can read and change. The job has a rank on each of hosts 0 and 1. */
class EncryptionTest {
    /** As a long, it reads the same in either byte order. */
    private static final String MARK = "markkram";

    private static final int BLOCK_BYTES = 200_000;

    /** Every key, in each form in which it is stored or sent. */
    private static final Pattern KEY = Pattern.compile("[0-9a-f]{64}");

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @AutoClose
    private Hosts hosts;

    @BeforeEach
    void makeHosts() {
        hosts = new Hosts();
    }

    private Job startJob(int rootPort, String... options) {
        return Job.startBy(2, (own, program) -> {
            List<List<String>> ranks = new ArrayList<>();
            for (int rank = 0; rank < 2; rank++) {
                ranks.add(join(
                        hosts.enter(rank),
                        Programs.env(Programs.place(own, rank, 2, "10.77.0.1:" + rootPort)),
                        List.of(YONDER, "exec"),
                        List.of(options),
                        program));
            }
            return own.startProgram(Map.of(), Programs.sideBySide(ranks));
        });
    }

    /** The job with no encryption shows that the capture would hold these things. */
    @ParameterizedTest
    @ValueSource(strings = {"remote", "none"})
    void shouldShowACaptureNoDataAndNoKey(String encrypt) throws IOException {
        Command capture = hosts.capture(sandbox);
        Path key = sandbox.directory().resolve("service.key");
        JobKey.random().write(key);
        hosts.yonder(sandbox, 2, Map.of(), List.of("service", "--listen", "10.77.0.3:7100", "--key-file", "" + key))
                .awaitLine(line -> line.startsWith("offload.service="));

        try (Job job = startJob(
                7000,
                "--set=core.encrypt=" + encrypt,
                "--set=offload.service=10.77.0.3:7100",
                "--set=offload.keyFile=" + key)) {
            job.onAll(EncryptionTest::sendTheMarkEveryWay);
            assertThat(hosts.yonder(job.sandbox(), 0, Map.of(), List.of("ctl", Job.NAME, "list"))
                            .awaitExit()
                            .succeeded()
                            .out())
                    .contains("transport-tcp");
            job.finish().succeeded();
        }

        String packets = hosts.packetsOf(capture);
        boolean clear = encrypt.equals("none");
        assertThat(packets.length()).isGreaterThan(5 * BLOCK_BYTES);
        assertThat(packets.contains(MARK)).as("data").isEqualTo(clear);
        assertThat(KEY.matcher(packets).find()).as("a key").isEqualTo(clear);
        assertThat(packets.contains("tcp,")).as("the ranks' addresses").isEqualTo(clear);
        assertThat(packets.contains("transport-tcp")).as("the answer to ctl").isFalse();
    }

    private static void sendTheMarkEveryWay(Rank rank) {
        byte[] marks = MARK.repeat(BLOCK_BYTES / MARK.length()).getBytes(ISO_8859_1);
        MemorySegment block = MemorySegment.ofArray(marks);
        MemorySegment seen = Bytes.zeros(marks.length);
        try (Window window = Window.allocate(rank.communicator(), marks.length)) {
            window.fence();
            window.put(block, rank.next(), 0);
            window.fence();
            window.getAsync(seen, rank.next(), 0).await();
            Bytes.assertSameBytes(block, seen, "the get");
            window.fence();
        }
        rank.communicator().broadcast(block, 0);
        try (Worker worker = OffloadService.connect(rank.yonder())
                        .newWorker()
                        .plugins("loopback")
                        .start();
                Domain domain = Domain.create(rank.yonder())) {
            long mark = Bytes.longAt(block, 0);
            assertThat(Loopback.of(worker).echoAsync(mark).await()).isEqualTo(mark);
            domain.setWorkers(Map.of((long) rank.id(), worker))
                    .setExchange(Exchange.over(rank.communicator()))
                    .start();
            rank.barrier();
        }
    }

    @Test
    void shouldLetARelayChangeNoMemory() throws IOException {
        Path modeFile = Files.writeString(sandbox.directory().resolve("mode"), Relay.Mode.PASS.name());
        hosts.divertToRelay();
        Command relay = hosts.yonder(
                sandbox, 2, Map.of(), join(List.of("exec"), sandbox.program(Relay.class), List.of("" + modeFile)));
        relay.awaitLine(Relay.LISTENING::equals);
        try (Job job = startJob(Relay.LAST_PORT, "--set=core.timeout=10m", "--set=core.grace=10m")) {
            job.onAll(rank -> {
                rank.keep("window", Window.allocate(rank.communicator(), BLOCK_BYTES))
                        .lockAll();
                rank.barrier();
            });
            long added = 0;
            for (Relay.Mode mode : List.of(Relay.Mode.END_TLS, Relay.Mode.CLEAR_THE_FLAG)) {
                setMode(relay, modeFile, mode);
                CompletableFuture<?> adding = job.begin(0, EncryptionTest::addOne);
                relay.awaitWhileRunning("it has tampered", () -> timesTampered(relay, mode) >= 6);
                assertThat(adding).isNotDone();
                assertSums(job, added);

                setMode(relay, modeFile, Relay.Mode.PASS);
                job.await(List.of(adding));
                assertSums(job, ++added);
            }

            setMode(relay, modeFile, Relay.Mode.FLIP_BITS);
            for (; timesTampered(relay, Relay.Mode.FLIP_BITS) < 10; assertSums(job, ++added)) {
                job.on(0, EncryptionTest::addOne);
            }

            assertThat(relay.out()).doesNotContain("accepted");
            job.onAll(rank -> assertThat(rank.communicator().failedRanks()).isEmpty());
        }
    }

    private static void setMode(Command relay, Path file, Relay.Mode mode) throws IOException {
        long changes =
                relay.out().lines().filter(line -> line.startsWith("now ")).count();
        Path draft = Files.writeString(file.resolveSibling("draft"), mode.name());
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        Await.until(
                "the relay has changed",
                () -> relay.out()
                                .lines()
                                .filter(line -> line.startsWith("now "))
                                .count()
                        > changes);
    }

    private static long timesTampered(Command relay, Relay.Mode mode) {
        return relay.out().lines().filter(mode.name()::equals).count();
    }

    /** A sum shows a damaged operand even if it is sent again. */
    private static void addOne(Rank rank) {
        long[] ones = new long[BLOCK_BYTES / Long.BYTES];
        Arrays.fill(ones, 1);
        Window window = rank.kept("window", Window.class);
        window.accumulate(Bytes.longs(ones), DataType.INT64, ReduceOp.SUM, 1, 0);
        window.flush(1);
    }

    private static void assertSums(Job job, long expected) {
        job.on(1, rank -> {
            Window window = rank.kept("window", Window.class);
            window.sync();
            assertThat(window.memory().toArray(ValueLayout.JAVA_LONG)).containsOnly(expected);
        });
    }
}
