package dev.yonder.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Job;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.management.JMException;
import javax.management.ObjectName;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The operator's commands, on one job that each test leaves as it found it: on tcp, with shm stopped. */
final class OperateTest {
    private static BusyJob busy;
    private static Job job;

    @BeforeAll
    static void startJob() {
        busy = new BusyJob("--transport", "tcp");
        job = busy.job;
    }

    @AfterAll
    static void finishJob() {
        busy.close();
    }

    @Test
    void shouldListTheJobAndRefuseItsNameToAnother() {
        JsonObject listed =
                Json.rows(job.sandbox().yonder("jobs", "--json").out()).getFirst();
        Result twin =
                job.sandbox().yonder("run", "-n", "1", "--job", Job.NAME, Checkout.root() + "/examples/Tickets.java");

        assertThat(listed.get("job").getAsString()).isEqualTo(Job.NAME);
        assertThat(listed.get("pids").toString())
                .isEqualTo("[%d,%d]", job.process(0).pid(), job.process(1).pid());
        assertThat(twin.exitCode()).isEqualTo(2);
        assertThat(twin.err()).contains("'test' is running already");
    }

    @Test
    void shouldKeepTheKeyOutOfArgumentsAndEnvironments() throws IOException {
        String key = job.ask(
                0,
                _ -> Files.readString(Path.of(System.getenv("YONDER_KEY_FILE"))).strip());

        assertThat(key).hasSizeGreaterThan(31);
        for (ProcessHandle process : job.launcher().family()) {
            for (String part : List.of("cmdline", "environ")) {
                byte[] text = Files.readAllBytes(Path.of("/proc/" + process.pid(), part));
                assertThat(new String(text, UTF_8).contains(key))
                        .as("the key is in " + part)
                        .isFalse();
            }
        }
    }

    @Test
    void shouldHaveMovedTheTrafficWhenCtlReturns() {
        job.ctl("start", "transport-shm");
        assertThat(busy.transport()).isEqualTo("shm");
        busy.awaitTraffic();

        job.ctl("--rank", "1", "stop", "transport-shm");
        assertThat(busy.transport()).isEqualTo("tcp");
        assertThat(busy.bundle("transport-shm"))
                .extracting(row -> row.get("state").getAsString())
                .containsExactly("ACTIVE", "RESOLVED");
        assertThat(Json.rows(job.ctl("routes", "--json")))
                .filteredOn(row -> row.get("transport").getAsString().equals("shm"))
                .hasSize(2)
                .allMatch(row -> !row.get("current").getAsBoolean()
                        && row.get("ring").getAsLong() + row.get("direct").getAsLong() >= 5);
        job.ctl("stop", "transport-shm");
    }

    @Test
    void shouldUpdateAStoppedBundleAndLeaveItStopped() {
        long oldId = busy.bundle("transport-shm").getFirst().get("id").getAsLong();

        job.ctl("update", "transport-shm");

        assertThat(busy.bundle("transport-shm"))
                .hasSize(2)
                .allMatch(row -> row.get("id").getAsLong() > oldId
                        && row.get("state").getAsString().equals("RESOLVED"));
        assertThat(busy.transport()).isEqualTo("tcp");
    }

    @Test
    void shouldFreeTheClassLoadersOfUpdatedBundles() throws IOException {
        shell("update transport-tcp\n").succeeded();
        long before = job.ask(0, _ -> bundleClassLoaders());

        shell("update transport-tcp\n".repeat(20)).succeeded();

        busy.awaitTraffic();
        assertThat(before).isPositive();
        job.on(0, _ -> Await.until("the old class loaders are collected", () -> bundleClassLoaders() <= before));
    }

    @Test
    void shouldRefuseWhatIsNoBackendOrNotThere() {
        assertThat(refusal("stop", "core"))
                .contains("ranks 0, 1: core is not a backend", "transport-shm, transport-tcp");
        assertThat(refusal("update", "tpc")).contains("no backend named 'tpc'");
        assertThat(refusal("stop", "shm")).contains("(did you mean 'transport-shm'?)");
        assertThat(refusal("--rank", "2", "list")).contains("rank 2", "[0, 1]");
        assertThat(job.sandbox().yonder("ctl", "tset", "list").err())
                .contains("no job named 'tset'", "did you mean 'test'?");
    }

    @Test
    void shouldRunPipedLinesInGogoAndGoOnAfterAFailure() throws IOException {
        Result result = shell(
                "\uFEFFroutes | grep tcp\r\n\nstop core\nnonsense\nlb | grep Configuration\necho é\nexit\necho unread\n");

        assertThat(result.exitCode()).isOne();
        assertThat(result.out()).containsPattern("(?s)^1 +tcp +true +up.*Active.*Configuration Admin.*\né\n$");
        assertThat(result.err()).hasLineCount(2).contains("core is not a backend", "nonsense");
    }

    @Test
    void shouldPromptOnATerminal() throws IOException {
        Command terminal = job.sandbox()
                .startProgram(
                        Map.of("YONDER", Checkout.root().resolve("yonder").toString(), "SHELL", "/bin/sh"),
                        List.of("script", "-qec", "\"$YONDER\" shell test --rank 1", "/dev/null"));
        terminal.awaitWhileRunning("the prompt shows", () -> terminal.out().endsWith("test/1> "));
        try (OutputStream keys = terminal.process().getOutputStream()) {
            keys.write("list\nexit\n".getBytes(UTF_8));
            keys.flush();
            assertThat(terminal.awaitExit().succeeded().out()).containsPattern("transport-tcp +ACTIVE");
        }
    }

    @Test
    void shouldSampleRates() {
        List<String> samples = job.sandbox()
                .yonder("top", Job.NAME, "--samples", "2", "--interval", "500ms", "--json")
                .succeeded()
                .out()
                .lines()
                .toList();

        assertThat(samples).hasSize(2);
        assertThat(Json.rows(JsonParser.parseString(samples.getLast())
                        .getAsJsonObject()
                        .get("routes")))
                .filteredOn(row -> row.get("transport").getAsString().equals("tcp"))
                .hasSize(2)
                .allMatch(row -> row.get("opsPerSecond").getAsLong() > 0
                        && row.get("errors").getAsLong() == 0);
    }

    private static String refusal(String... arguments) {
        Result result = job.beginCtl(arguments).awaitExit();
        assertThat(result.exitCode()).isOne();
        assertThat(result.err()).hasLineCount(1);
        return result.err();
    }

    private static Result shell(String lines) throws IOException {
        Command shell = job.sandbox().start(List.of("shell", Job.NAME));
        try (OutputStream in = shell.process().getOutputStream()) {
            in.write(lines.getBytes(UTF_8));
        }
        return shell.awaitExit();
    }

    /** Collects the garbage, and counts. */
    private static long bundleClassLoaders() {
        try {
            String histogram = (String) ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "gcClassHistogram",
                            new Object[] {new String[0]},
                            new String[] {String[].class.getName()});
            return histogram
                    .lines()
                    .filter(line -> line.endsWith("$BundleClassLoader"))
                    .mapToLong(line -> Long.parseLong(line.strip().split(" +", -1)[1]))
                    .sum();
        } catch (JMException e) {
            throw new AssertionError(e);
        }
    }
}
