package dev.yonder.itests.offload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import dev.yonder.offload.OffloadService;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class NewPluginTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldBuildInstallEditAndUpdateANewPlugin() throws IOException {
        Path project = sandbox.directory().resolve("My Tally");
        sandbox.yonder("new-plugin", "My Tally").succeeded();
        assertThat(sandbox.yonder("new-plugin", "My Tally").err()).contains("is not an empty folder");
        assertThat(build(project)).contains("Tests run: 1, Failures: 0, Errors: 0, Skipped: 0");
        String jar = project.resolve("target/my-tally.jar").toString();

        try (Job job = Job.start(1)) {
            job.on(
                    0,
                    rank -> rank.keep(
                            "worker",
                            OffloadService.connect(rank.yonder())
                                    .newWorker()
                                    .id(3)
                                    .start()));
            job.ctl("--worker", "3", "install", jar);
            assertThat(job.<Long>ask(0, rank -> add(rank, 5))).isEqualTo(5);

            Path source = project.resolve("src/main/java/org/example/plugin/CounterPlugin.java");
            Files.writeString(source, Files.readString(source).replace("total += ", "total += 100 * "));
            build(project, "-Dmaven.test.skip");
            job.ctl("--worker", "3", "update", "my-tally", jar);
            assertThat(job.<Long>ask(0, rank -> add(rank, 2))).isEqualTo(205);
        }
    }

    /** Offline, since the project needs nothing that Yonder's own build has not fetched. */
    private String build(Path project, String... options) {
        List<String> line = new ArrayList<>(List.of(
                "mvn", "-B", "--offline", "-f", project.resolve("pom.xml").toString(), "package"));
        line.addAll(List.of(options));
        return sandbox.startProgram(
                        Map.of(
                                "MAVEN_OPTS",
                                System.getenv().getOrDefault("MAVEN_OPTS", "") + " -XX:TieredStopAtLevel=1"),
                        line)
                .awaitExit()
                .succeeded()
                .out();
    }

    private static long add(Rank rank, long number) {
        byte[] command = ByteBuffer.allocate(Long.BYTES).putLong(number).array();
        return ByteBuffer.wrap(
                        Kept.worker(rank).plugin("my-tally", 1).submit(command).await())
                .getLong();
    }
}
