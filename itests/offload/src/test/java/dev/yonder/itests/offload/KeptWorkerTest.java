package dev.yonder.itests.offload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import dev.yonder.offload.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Workers that {@code service start} makes from a folder with several releases of a plugin, and of its library. */
class KeptWorkerTest {
    private static Sandbox sandbox;
    private static Command daemon;
    private static Job job;

    @BeforeAll
    static void startService() throws IOException {
        sandbox = new Sandbox();
        Path plugins = Files.createDirectory(sandbox.directory().resolve("plugins"));
        for (String version : List.of("1.2.0", "1.10.0", "1.9.0")) {
            String imports = Probe.IMPORTS + "," + Probe.LIBRARY + ";version=\"[1,2)\"";
            Files.move(
                    Probe.jar(plugins, "Bundle-Version", version, "Import-Package", imports),
                    plugins.resolve("probe-" + version + ".jar"));
        }
        Probe.library(plugins, "1.4.0");
        Probe.library(plugins, "2.0.0");
        daemon = sandbox.start(
                List.of("service", "--plugin-dir", "" + plugins, "--jvm-option=-Dall=a b", "--jvm-option=-Down=none"));
        job = Job.start(
                1,
                "--set",
                daemon.awaitLine(line -> line.startsWith("offload.service=")),
                "--set",
                daemon.awaitLine(line -> line.startsWith("offload.keyFile=")));
        job.on(0, Kept::connect);
    }

    @AfterAll
    static void closeAll() {
        try (Sandbox _ = sandbox) {
            job.close();
        }
    }

    private static List<String> ask(long id, String... commands) {
        return job.ask(0, rank -> {
            try (Worker worker = Kept.service(rank).newWorker().id(id).start()) {
                return Stream.of(commands).map(Probe.of(worker)::ask).toList();
            }
        });
    }

    /** Waits until the service has logged it. */
    private static void kill(long id) {
        long pid = job.ask(
                0,
                rank -> Kept.service(rank).workers().stream()
                        .filter(info -> info.id() == id)
                        .findAny()
                        .orElseThrow()
                        .pid());
        Kept.processOf(pid).destroyForcibly();
        daemon.awaitWhileRunning(
                "the death is logged", () -> daemon.err().contains("worker " + id + " (process " + pid + ")"));
    }

    @Test
    void shouldLoadTheHighestReleaseWithTheLibraryThatItAsksFor() {
        sandbox.yonder("service", "start", "--worker", "1", "--plugin", "probe").succeeded();

        assertThat(ask(1, "count", "library")).containsExactly("1.10.0 1", "1.4.0");
        assertThat(daemon.err()).doesNotContain("not offered");
    }

    @Test
    void shouldPassJvmOptionsAndSayWhenOneIsBad() {
        job.on(0, rank -> {
            try (Worker worker = Kept.service(rank)
                    .newWorker()
                    .plugins("probe")
                    .jvmOption("-Down=$(mine)")
                    .start()) {
                assertThat(Stream.of("all", "own").map(name -> Probe.of(worker).ask("property", name)))
                        .containsExactly("a b", "$(mine)");
            }
        });

        Command.Result bad = sandbox.yonder("service", "start", "--jvm-option=-Xmxlots");
        assertThat(bad.exitCode()).isOne();
        assertThat(bad.err()).contains("see the service's standard error");
        daemon.awaitWhileRunning("the JVM has said why", () -> daemon.err().contains("-Xmxlots"));
    }

    @Test
    void shouldStartADeadWorkerAgainAsItWasDescribed() {
        sandbox.yonder(
                        "service",
                        "start",
                        "--worker",
                        "5",
                        "--plugin",
                        "probe",
                        "--jvm-option=-Down=five",
                        "--restart",
                        "1")
                .succeeded();
        assertThat(ask(5, "count")).containsExactly("1.10.0 1");

        kill(5);
        assertThat(ask(5, "count", "property own")).containsExactly("1.10.0 1", "five");

        kill(5);
        assertThat(daemon.err()).containsOnlyOnce("is started again");
        sandbox.yonder("service", "start", "--worker", "5").succeeded();
        assertThat(ask(5, "count", "property own")).containsExactly("1.10.0 1", "five");
    }
}
