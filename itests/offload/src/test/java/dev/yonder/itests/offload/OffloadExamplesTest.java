package dev.yonder.itests.offload;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonParser;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Signals;
import dev.yonder.offload.OffloadService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class OffloadExamplesTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private static String example(String name) {
        return Checkout.root().resolve("examples/" + name + ".java").toString();
    }

    /** The destination is a pipe, so the run cannot end before the fiftieth update. They go on until it does. */
    @Test
    void shouldLogEachLineOnceThroughFiftyUpdates() throws IOException {
        Random random = new Random(1);
        List<String> lines = IntStream.range(0, 9000)
                .mapToObj(i -> i % 100 == 0 ? "" : i + " é\r" + "x".repeat(i == 5 ? 70_000 : random.nextInt(200)))
                .toList();
        Files.writeString(sandbox.directory().resolve("source"), String.join("\n", lines));
        sandbox.startProgram(Map.of(), List.of("mkfifo", "log")).awaitExit().succeeded();
        Command daemon = sandbox.start(List.of("service"));
        String service = daemon.awaitLine(line -> line.startsWith("offload.service="));
        String key = daemon.awaitLine(line -> line.startsWith("offload.keyFile="));

        try (Job updater = Job.start(1, "--set", service, "--set", key)) {
            updater.on(
                    0,
                    rank -> rank.keep(
                            "worker",
                            OffloadService.connect(rank.yonder())
                                    .newWorker()
                                    .id(1)
                                    .plugins("rdmo")
                                    .start()));
            Command run = sandbox.start(List.of(
                    "run", "-n", "3", "--set", service, "--set", key, example("OffloadLog"), "source", "log", "1000"));
            run.awaitWhileRunning(
                    "the log has been allocated", () -> run.family().stream().anyMatch(OffloadExamplesTest::hasJoined));
            CompletableFuture<?> updates = updater.begin(0, rank -> {
                for (int count = 1; !Signals.isRaised(rank, "ended"); count++) {
                    Kept.worker(rank).reload("rdmo");
                    if (count == 50) {
                        Signals.raise(rank, "fifty");
                    }
                }
            });
            updater.on(0, rank -> Signals.await(rank, "fifty"));
            Command reader = sandbox.startProgram(Map.of(), List.of("cat", "log"));
            assertThat(run.awaitExit().succeeded().err()).isEmpty();
            updater.on(0, rank -> Signals.raise(rank, "ended"));
            updater.await(List.of(updates));

            String log = reader.awaitExit().out();
            assertThat(log).endsWith("\n");
            assertThat(Stream.of(log.substring(0, log.length() - 1).split("\n", -1))
                            .sorted()
                            .toList())
                    .isEqualTo(lines.stream().sorted().toList());
        }
    }

    private static boolean hasJoined(ProcessHandle process) {
        try {
            return Files.readString(Path.of("/proc/" + process.pid() + "/maps")).contains("yonder-window");
        } catch (IOException _) {
            return false;
        }
    }

    @Test
    void shouldLogAnEmptyFileAndRefuseAMissingOne() throws IOException {
        Files.createFile(sandbox.directory().resolve("empty"));
        sandbox.yonder("run", "-n", "1", example("OffloadLog"), "empty", "log").succeeded();
        assertThat(sandbox.directory().resolve("log")).isEmptyFile();
        assertThat(sandbox.yonder("run", "-n", "1", example("OffloadLog"), "absent", "log")
                        .err())
                .contains("cannot read the file absent");
    }

    @Test
    @Tag("smoke")
    void shouldSumWhileTheHostsCountPrimes() {
        Command.Result result = sandbox.yonder("run", "-n", "2", example("OffloadAllreduce"), "100001")
                .succeeded();
        assertThat(result.out().lines().sorted())
                .containsExactly(IntStream.range(0, 2)
                        .mapToObj(
                                rank -> "rank " + rank
                                        + ": 100001 of 100001 sums are right, the last is 300003; counted 78498 primes meanwhile")
                        .toArray(String[]::new));
        assertThat(result.err()).isEmpty();
    }

    @Test
    void shouldReportEveryCaseOfTheBenchmark() {
        JsonArray rows = JsonParser.parseString(sandbox.yonder("bench", "offload", "--quick", "--json")
                        .succeeded()
                        .out())
                .getAsJsonArray();
        assertThat(rows.asList().stream()
                        .map(row -> row.getAsJsonObject().get("transport").getAsString() + " "
                                + row.getAsJsonObject().get("case").getAsString()))
                .containsExactlyElementsOf(Stream.of("shm ", "tcp ")
                        .flatMap(transport -> Stream.of(
                                        "command", "command-atomic", "append", "hidden-waiting", "hidden-computing")
                                .map(transport::concat))
                        .toList());
    }
}
