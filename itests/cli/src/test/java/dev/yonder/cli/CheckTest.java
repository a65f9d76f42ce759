package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code info --check} on this machine's own backends. The storage and DPU suites run it on their doubles. */
final class CheckTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldCheckWhatInfoListsAndLeaveNothing() {
        JsonObject info = object(sandbox.yonder("info", "--json"));

        JsonObject report = object(sandbox.yonder("info", "--check", "--json", "--dir", "."));

        List<JsonObject> checks = Json.rows(report.get("checks"));
        List<JsonObject> backends = Json.rows(info.get("backends"));
        assertThat(checks).hasSize(backends.size() + 1);
        for (JsonObject backend : backends) {
            boolean available = backend.get("available").getAsBoolean();
            assertThat(checks)
                    .filteredOn(check -> check.get("name").equals(backend.get("name")))
                    .singleElement()
                    .satisfies(check -> {
                        assertThat(check.get("result").getAsString()).isEqualTo(available ? "ok" : "unavailable");
                        assertThat(check.get("why").getAsString().isEmpty()).isEqualTo(available);
                        assertThat(Json.rows(check.get("rates")).isEmpty()).isNotEqualTo(available);
                    });
        }
        assertThat(checks.getLast().toString()).contains("\"name\":\"worker\",\"result\":\"ok\"", "over shm");
        assertThat(report.getAsJsonObject("machine").get("cpus").getAsInt())
                .isEqualTo(Runtime.getRuntime().availableProcessors());
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
        assertThat(sandbox.directory().toFile().list()).containsExactly("run");
    }

    @Test
    void shouldShowTheLimitsAndHonourTheSettings() {
        String line = "ulimit -l 48 && ulimit -n 777 && exec \"$0\" info --check --backend tcp --backend verbs"
                + " --set transport.verbs.device=absent_0 --set core.encrypt=all --set job.size=9 --set my.password=tiger";

        Result result = sandbox.startProgram(
                        Map.of(),
                        List.of("bash", "-c", line, "" + Checkout.root().resolve("yonder")))
                .awaitExit();

        assertThat(result.succeeded().out())
                .contains("Linux " + System.getProperty("os.version"), "Limits: locked memory 48 KiB, open files 777\n")
                .contains("Settings: core.encrypt=all transport.verbs.device=absent_0\n")
                .contains("transport tcp: ok\n", "transport verbs: unavailable: ")
                .doesNotContain("tiger")
                .endsWith("\n1 ok, 1 unavailable\n");
    }

    @Test
    void shouldPrintNoKeyFolderNameOrAddress() throws IOException {
        String host = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
        String user = System.getProperty("user.name");
        String service = sandbox.reserveAddress();
        Path key =
                Files.createDirectory(sandbox.directory().resolve("top secret")).resolve("service.key");
        sandbox.yonder("key", key.toString()).succeeded();
        Path settings = Files.write(
                sandbox.directory().resolve("settings"),
                List.of(
                        "offload.service=" + service,
                        "offload.keyFile=" + key,
                        "storage.hipfile.library=lib of " + user + " on " + host + " at fd00::7"));

        Result result = sandbox.start(
                        Map.of("JAVA_TOOL_OPTIONS", "-Dpassword=tiger"),
                        List.of("info", "--check", "--backend=worker", "--backend=hipfile", "--settings=" + settings))
                .awaitExit();

        assertThat(result.exitCode()).isOne();
        assertThat(result.out())
                .contains(
                        "offload.keyFile=.../service.key",
                        "is 'lib of USER on HOST at ADDRESS', which cannot be loaded")
                .containsPattern("offload worker: FAILED: connecting to the service: .*ADDRESS:\\d+")
                .doesNotContain("127.0.0.1", "secret", "tiger", "" + sandbox.directory());
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "CORRUPT | puts on the program's window, one at a time: wrong data in the target: byte \\d+ of a transfer of 1048579 bytes",
                "BREAK | reading the route's counters: the data was right, but a link broke: tcp has errors="
            })
    void shouldFailATransportOnAFaultyNetwork(String fault, String cause) {
        assumeTrue(run("sh", "-c", "command -v gcc").exitCode() == 0, "needs gcc");
        Path source = Checkout.root().resolve("itests/cli/src/test/resources/faulty-network.c");
        Path library = sandbox.directory().resolve("network.so");
        run("gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-D" + fault, "-o", "" + library, "" + source)
                .succeeded();

        Result result = sandbox.start(
                        Map.of("LD_PRELOAD", library.toString()),
                        List.of("info", "--check", "--backend", "tcp", "--backend", "threads"))
                .awaitExit();

        assertThat(result.exitCode()).isOne();
        assertThat(result.out())
                .containsPattern("transport tcp: FAILED: " + cause)
                .contains("storage threads: ok\n");
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--dir . | need --check",
                "--check --backend verb | did you mean 'verbs'?",
                "--check --dir absent | absent is not a folder",
                "--check --timeout 5 | --timeout is '5'",
                "--check --set core.timeout=soon | core.timeout is 'soon'"
            })
    void shouldRefuseBadOptionsBeforeItChecks(String options, String message) {
        Result result = sandbox.yonder(("info " + options).split(" ", -1));

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.err()).hasLineCount(1).contains(message);
        assertThat(result.out()).isEmpty();
    }

    private Result run(String... line) {
        return sandbox.startProgram(Map.of(), List.of(line)).awaitExit();
    }

    private static JsonObject object(Result result) {
        return JsonParser.parseString(result.succeeded().out()).getAsJsonObject();
    }
}
