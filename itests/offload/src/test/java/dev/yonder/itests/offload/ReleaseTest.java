package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.ErrorCode;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.offload.Worker;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An operator releases and watches a plugin on workers 1, 2 and 3. Each test starts with release 1.0.0 of the probe. */
class ReleaseTest {
    private static final List<Integer> WORKERS = List.of(1, 2, 3);

    private static Job job;

    @BeforeAll
    static void startWorkers() {
        job = Job.start(1, "--set", "log.level=info");
        job.on(0, rank -> {
            Kept.connect(rank);
            for (int id : WORKERS) {
                rank.keep("worker " + id, Kept.service(rank).newWorker().id(id).start())
                        .install(Probe.jar(rank.directory()));
            }
        });
    }

    @BeforeEach
    void goBackToTheFirstRelease() {
        job.on(0, rank -> {
            for (int id : WORKERS) {
                worker(rank, id).uninstall("probe");
                worker(rank, id).install(Probe.jar(rank.directory()));
            }
        });
    }

    @AfterAll
    static void closeJob() {
        job.close();
    }

    private static Worker worker(Rank rank, int id) {
        return rank.kept("worker " + id, Worker.class);
    }

    private static String release(String version, String... changes) throws IOException {
        return ""
                + Probe.jar(
                        job.sandbox().directory(),
                        Stream.concat(Stream.of("Bundle-Version", version), Stream.of(changes))
                                .toArray(String[]::new));
    }

    /** Returns each worker's release, by a command to it. */
    private static List<String> releases() {
        return job.ask(
                0,
                rank -> WORKERS.stream()
                        .map(id -> Probe.of(worker(rank, id)).ask("count").split(" ", -1)[0])
                        .toList());
    }

    private static String refusal(String... arguments) {
        Command.Result result = job.beginCtl(arguments).awaitExit();
        assertThat(result.exitCode()).isOne();
        return result.err();
    }

    @Test
    void shouldUpdateAllWorkersAndRollThemBackWithTheirState() throws IOException {
        String before = job.ask(0, rank -> Probe.of(worker(rank, 2)).ask("count"));
        assertThat(refusal("--worker", "all", "rollback", "probe")).contains("probe has no update to roll back");

        assertThat(job.ctl("--worker", "all", "update", "probe", release("2.0.0")))
                .isEqualTo("worker 1: done\nworker 2: done\nworker 3: done\n");
        assertThat(releases()).containsOnly("2.0.0");
        job.ctl("--worker", "all", "rollback", "probe");

        assertThat(releases()).containsOnly("1.0.0");
        assertThat(job.<String>ask(0, rank -> Probe.of(worker(rank, 2)).ask("count")))
                .isEqualTo("1.0.0 " + (Long.parseLong(before.split(" ", -1)[1]) + 3));
        assertThat(refusal("--worker", "2", "rollback", "probe")).contains("no update to roll back");
        awaitLog(
                "Z yonder: worker 2: info: worker 2 has updated org.example.probe 1.0.0 .* to org.example.probe 2.0.0");
        awaitLog(
                "Z yonder: worker 2: info: worker 2 has rolled back org.example.probe 2.0.0 .* to org.example.probe 1.0.0");
    }

    @Test
    void shouldStopAtTheFirstRefusalAndRollBackOnlyWhatChanged() throws IOException {
        job.ctl("--worker", "all", "update", "probe", release("1.5.0"));
        String library = "" + Probe.library(job.sandbox().directory(), "1.0.0");
        job.ctl("--worker", "1", "install", library);
        job.ctl("--worker", "3", "install", library);

        assertThat(refusal(
                        "--worker",
                        "all",
                        "update",
                        "probe",
                        release("2.0.0", "Import-Package", Probe.IMPORTS + "," + Probe.LIBRARY)))
                .contains("worker 2", Probe.LIBRARY, "changed before it: worker 1, and not tried: worker 3");
        assertThat(releases()).containsExactly("2.0.0", "1.5.0", "1.5.0");
        assertThat(job.<String>ask(0, rank -> Probe.of(worker(rank, 1)).ask("library")))
                .isEqualTo("1.0.0");
        assertThat(refusal("--worker", "1", "uninstall", Probe.LIBRARY)).contains("is used by org.example.probe 2.0.0");

        assertThat(job.ctl("--worker", "all", "rollback", "probe")).isEqualTo("worker 1: done\n");
        assertThat(releases()).containsOnly("1.5.0");
        job.ctl("--worker", "1", "uninstall", Probe.LIBRARY);
        job.ctl("--worker", "3", "uninstall", Probe.LIBRARY);
    }

    @Test
    void shouldCutOffClientsOnlyByForce() throws IOException {
        String next = release("2.0.0", "Yonder-Plugin", "probe;version=2");
        job.on(0, rank -> rank.keep("client", Probe.of(worker(rank, 1))).ask("count"));

        assertThat(refusal("--worker", "1", "update", "probe", next))
                .contains("would cut off 1 live client", "--force");
        assertThat(releases()).containsOnly("1.0.0");

        job.ctl("--worker", "1", "--force", "update", "probe", next);
        job.on(0, rank -> {
            assertFails(
                    ErrorCode.UNSUPPORTED,
                    () -> rank.kept("client", Probe.class).ask("count"));
            new Probe(worker(rank, 1).plugin("probe", 2)).ask("count");
        });
        assertThat(refusal("--worker", "1", "rollback", "probe")).contains("would cut off");
        job.ctl("--worker", "1", "--force", "rollback", "probe");
        assertThat(releases()).containsOnly("1.0.0");
    }

    @Test
    void shouldShowFailingCommandsOnTheHostAndOnAFrozenWorker() {
        long before = errors(top());
        job.on(0, rank -> {
            for (int i = 0; i < 5; i++) {
                assertFails(
                        ErrorCode.HANDLER_FAILED,
                        () -> Probe.of(worker(rank, 3)).ask("throw"));
            }
        });
        assertThat(errors(top())).isEqualTo(before + 5);

        ProcessHandle process =
                Kept.processOf(job.ask(0, rank -> worker(rank, 3).info().pid()));
        Processes.freeze(process);
        try {
            JsonObject sample = top("--worker", "3");
            assertThat(errors(sample)).isEqualTo(5);
            assertThat(sample.get("errorLog").toString()).contains("\"worker\":3", "\"count\":5", "as asked");
        } finally {
            Processes.thaw(process);
        }
    }

    @Test
    void shouldLogAWorkersDeathWithItsStatusAndLeaveItOutOfAll() {
        long pid = job.ask(
                0,
                rank -> rank.keep("doomed", Kept.service(rank).newWorker().id(9).start())
                        .info()
                        .pid());

        Kept.processOf(pid).destroyForcibly();

        awaitLog("Z yonder: .*warn: worker 9 \\(process " + pid + "\\) ended with status 137");
        Await.until(
                "all means the living",
                () -> job.beginCtl("--worker", "all", "list").awaitExit().exitCode() == 0);
        job.on(0, rank -> rank.kept("doomed", Worker.class).close());
    }

    private static void awaitLog(String pattern) {
        job.launcher()
                .awaitWhileRunning(
                        "the log has " + pattern,
                        () -> Pattern.compile(pattern)
                                .matcher(job.launcher().err())
                                .find());
    }

    private static JsonObject top(String... options) {
        String[] line = Stream.concat(
                        Stream.of("top", Job.NAME, "--samples", "1", "--interval", "10ms", "--json"),
                        Stream.of(options))
                .toArray(String[]::new);
        return JsonParser.parseString(job.sandbox().yonder(line).succeeded().out())
                .getAsJsonObject();
    }

    private static long errors(JsonObject sample) {
        return sample.getAsJsonArray("models").asList().stream()
                .map(JsonElement::getAsJsonObject)
                .filter(row -> row.get("model").getAsString().equals("offload"))
                .mapToLong(row -> row.get("errors").getAsLong())
                .sum();
    }
}
