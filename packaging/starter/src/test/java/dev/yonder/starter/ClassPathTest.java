package dev.yonder.starter;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

/** This test's class path is that of a program with the one dependency, and JUnit. */
final class ClassPathTest {
    private static final String UNWANTED =
            "(dev/yonder/benchmarks|dev/yonder/launcher/(cli|demo|job)|picocli|com/google/gson|org/HdrHistogram|redis)/.*"
                    + "|dev/yonder/launcher/[^/]*\\.class";

    @Test
    void shouldBringTheRuntimeAndTheServiceButNoBenchmarkDemoOrCommandLine() throws IOException {
        List<String> files = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            files.addAll(filesIn(Path.of(entry)));
        }

        assertThat(files.stream().filter(file -> file.matches(UNWANTED))).isEmpty();
        assertThat(files)
                .contains(
                        "dev/yonder/launcher/embed/EmbeddedProvider.class",
                        "dev/yonder/launcher/service/LocalService.class");
    }

    private static List<String> filesIn(Path entry) throws IOException {
        if (Files.isRegularFile(entry)) {
            try (ZipFile jar = new ZipFile(entry.toFile())) {
                return jar.stream().map(ZipEntry::getName).toList();
            }
        }
        try (Stream<Path> files = Files.walk(entry)) {
            return files.map(file -> entry.relativize(file).toString()).toList();
        }
    }
}
