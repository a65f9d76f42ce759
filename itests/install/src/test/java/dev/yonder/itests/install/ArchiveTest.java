package dev.yonder.itests.install;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The distribution's archive, unpacked far from the checkout. */
final class ArchiveTest {
    private static final String NOBODY = "65534";

    private final Sandbox sandbox = new Sandbox();
    private final Path tools = sandbox.directory().resolve("my tools");

    @AfterEach
    void closeSandbox() {
        run(List.of("chmod", "-R", "u+w", "."));
        sandbox.close();
    }

    @Test
    void shouldRunTheDemoReadOnlyThroughALinkWithoutRoot() throws IOException {
        Path archive = Checkout.root().resolve("launcher/target/dist.tar.gz");
        Files.createDirectory(tools);
        run(List.of("tar", "-xzf", archive.toString(), "-C", tools.toString())).succeeded();
        run(List.of("chmod", "-R", "a-w", tools.toString())).succeeded();
        run(List.of("chmod", "a+rx", ".", tools.toString())).succeeded();
        Files.createSymbolicLink(sandbox.directory().resolve("link"), Path.of("my tools/yonder/bin/yonder"));
        List<String> user = plainUser();
        assertThat(runAs(user, "id", "-u").succeeded().out().strip()).isNotEqualTo("0");
        assertThat(runAs(user, "touch", "my tools/yonder/lib/probe").exitCode()).isNotZero();
        String jdk = System.getProperty("java.home");
        assumeTrue(
                runAs(user, "test", "-x", jdk + "/bin/java").exitCode() == 0,
                "needs a JDK that every user can run, unlike " + jdk);
        Map<Path, Long> before = dates();

        Demo.assertRan(runAs(user, "./link", "demo"));

        assertThat(dates())
                .isEqualTo(before)
                .containsKeys(tools.resolve("yonder/docs/install.md"), tools.resolve("yonder/docs/javadoc/index.html"));
        assertThat(tools.resolve("yonder/docs/javadoc/dev/yonder/window/Window.html"))
                .content()
                .contains("fetchAndAdd");
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    /** Returns the words that run a command as a user who is not root and has no home folder. */
    private List<String> plainUser() throws IOException {
        List<String> homeless = List.of("env", "--unset=XDG_CACHE_HOME", "HOME=/nonexistent");
        if (!Files.getAttribute(sandbox.directory(), "unix:uid").equals(0)) {
            return homeless;
        }
        run(List.of("chown", NOBODY + ":" + NOBODY, sandbox.runtimeDirectory().toString()))
                .succeeded();
        return Stream.concat(
                        Stream.of("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"), homeless.stream())
                .toList();
    }

    private Result runAs(List<String> user, String... line) {
        return run(Stream.concat(user.stream(), Stream.of(line)).toList());
    }

    private Result run(List<String> line) {
        return sandbox.startProgram(Map.of(), line).awaitExit();
    }

    private Map<Path, Long> dates() throws IOException {
        try (Stream<Path> files = Files.walk(tools)) {
            return files.collect(
                    Collectors.toMap(file -> file, file -> file.toFile().lastModified()));
        }
    }
}
