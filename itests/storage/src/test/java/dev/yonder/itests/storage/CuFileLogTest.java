package dev.yonder.itests.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where NVIDIA's own library leaves its log. */
class CuFileLogTest {
    @TempDir
    private Path elsewhere;

    /** Reads a file through the library, and returns the logs in the working folder. */
    private static List<String> logsAfterJob(String... variables) throws IOException {
        Tools.assumeMounts();
        Setup setup = new Setup("hipfile", Tools.cuFile().toString(), false, true);
        List<String> wrapper = new ArrayList<>(Tools.ownMounts(true));
        wrapper.add("env");
        wrapper.addAll(List.of(variables));
        try (Job job = setup.startBehind(wrapper)) {
            setup.run(
                    job,
                    kit -> assertThat(kit.file("data", Bytes.longs(1)).read(0, kit.buffer(8), 0, 8))
                            .isEqualTo(8));
            assertThat(job.finish().succeeded().err()).isEmpty();
            return logsIn(job.sandbox().directory());
        }
    }

    private static List<String> logsIn(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".log"))
                    .toList();
        }
    }

    private String settings(String json) throws IOException {
        return "CUFILE_ENV_PATH_JSON=" + Files.writeString(elsewhere.resolve("cufile.json"), json);
    }

    @Test
    void shouldLeaveNoLogByDefault() throws IOException {
        assertThat(logsAfterJob()).isEmpty();
    }

    @Test
    void shouldNotTakeACommentForASetting() throws IOException {
        String json = """
                { "logging": {
                    // "dir": "/tmp",
                    /* "level": "TRACE", } */
                    "level": "ERROR" } }
                """;

        assertThat(logsAfterJob(settings(json))).isEmpty();
    }

    @Test
    void shouldLogToTheFileThatTheUserNames() throws IOException {
        assertThat(logsAfterJob("CUFILE_LOGFILE_PATH=" + elsewhere.resolve("mine.log")))
                .isEmpty();
        assertThat(elsewhere.resolve("mine.log")).isNotEmptyFile();
    }

    @Test
    void shouldLogToTheFolderThatTheSettingsName() throws IOException {
        String json = "{ \"logging\": { // }\n \"dir\": \"%s//\" } }".formatted(elsewhere);

        assertThat(logsAfterJob(settings(json))).isEmpty();
        assertThat(logsIn(elsewhere)).hasSize(1);
    }

    @Test
    void shouldKeepALogWhoseLevelTheUserChoseWithTheTemporaryFiles() throws IOException {
        String temporary = "YONDER_JVM_OPTIONS=-Djava.io.tmpdir=" + elsewhere;

        assertThat(logsAfterJob(temporary, "CUFILE_LOGGING_LEVEL=INFO")).isEmpty();
        assertThat(logsAfterJob(temporary, settings("{ \"logging\": { \"level\": \"INFO\" } }")))
                .isEmpty();
        assertThat(logsIn(elsewhere))
                .hasSize(2)
                .allSatisfy(name -> assertThat(elsewhere.resolve(name)).isNotEmptyFile());
    }
}
