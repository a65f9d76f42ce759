package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;

/** Folders whose names hold the separator of Java's class path. */
final class ColonTest extends SandboxTest {
    @Test
    void shouldRunAJarWithTheLibrariesThatItNames() throws IOException {
        Path folder = Files.createDirectory(sandbox.directory().resolve("at 12:30"));
        Path library = Files.createDirectory(sandbox.directory().resolve("library"));
        Path source = Files.writeString(library.resolve("App.java"), "void main() { IO.println(\"ran\"); }");
        assertThat(ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, source.toString()))
                .isZero();
        Path jar = Distribution.bundle(
                Files.createDirectory(folder.resolve("empty")), Map.of("Main-Class", "App", "Class-Path", "library/"));
        Files.move(library, folder.resolve("library"));

        assertThat(sandbox.yonder("run", "-n", "1", jar.toString())).isEqualTo(new Result(0, "ran\n", ""));
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldRefuseARuntimeFolderThatWouldBeOnTheClassPath() throws IOException {
        String folder = sandbox.directory().resolve("a:b").toString();

        Result result = sandbox.start(
                        Map.of("YONDER_RUNTIME_DIR", folder),
                        List.of("run", "-n", "1", write("Empty.java", "void main() {}")))
                .awaitExit();

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.err()).hasLineCount(1).contains(folder + " has a colon", "YONDER_RUNTIME_DIR");
    }

    @Test
    void shouldRefuseSuchAnInstallation() throws IOException {
        Path home = sandbox.directory().resolve("a:b");
        for (String file : List.of("bin/yonder", "lib/find-jdk.sh")) {
            Files.createDirectories(home.resolve(file).getParent());
            Files.copy(Distribution.LIB.resolveSibling(file), home.resolve(file));
        }

        Result result = sandbox.startProgram(Map.of(), List.of("sh", "a:b/bin/yonder", "--version"))
                .awaitExit();

        assertThat(result.exitCode()).isOne();
        assertThat(result.err()).hasLineCount(1).contains("a:b/lib has a colon");
    }
}
