package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Isolated("A script cannot run while a process that another test is starting has it open for writing")
final class ScriptTest extends SandboxTest {
    @ParameterizedTest
    @ValueSource(strings = {"yonder", "verify"})
    void shouldSayHowToGetAJdkWhenOnlyAnOldOneIsThere(String script) throws IOException {
        Result result = sandbox.startProgram(
                        oldJdkOnly(), List.of(Checkout.root().resolve(script).toString()))
                .awaitExit();

        assertThat(result.exitCode()).isOne();
        assertThat(result.err()).contains("found no JDK 25", "JAVA_HOME", "openjdk-25-jdk-headless");
    }

    @Test
    void shouldFindJdk25BesideAnOldDefault() throws IOException {
        Map<String, String> environment = oldJdkOnly();
        Files.createSymbolicLink(sandbox.directory().resolve("my jdks/new"), Path.of(System.getProperty("java.home")));

        assertThat(sandbox.start(environment, List.of("--version"))
                        .awaitExit()
                        .succeeded()
                        .out())
                .startsWith("Yonder ");
    }

    @Test
    void shouldBuildOnlyWhenASourceIsNewerThanTheLastBuild() throws IOException {
        Path checkout = sandbox.directory().resolve("a checkout");
        for (String file : List.of(
                "yonder",
                "launcher/dist/src/main/lib/find-jdk.sh",
                "pom.xml",
                "features/pom.xml",
                "benchmarks/pom.xml",
                "bundles/pom.xml")) {
            executable(checkout.resolve(file), Files.readString(Checkout.root().resolve(file)));
        }
        executable(sandbox.directory().resolve("bin/mvn"), """
                #!/bin/sh
                mkdir -p launcher/target/dist/yonder/bin
                ln -sf "$(which printf)" launcher/target/dist/yonder/bin/yonder
                touch launcher/target/dist.tar.gz
                """);
        Path link = Files.createSymbolicLink(sandbox.directory().resolve("link"), checkout.resolve("yonder"));

        assertThat(viaLink(link).err()).contains("building");
        Map<Path, Long> built = dates(checkout);
        assertThat(viaLink(link)).isEqualTo(new Result(0, "two words", ""));
        assertThat(dates(checkout)).isEqualTo(built);
        Files.setLastModifiedTime(
                checkout.resolve("bundles/pom.xml"), FileTime.from(Instant.now().plusSeconds(5)));
        assertThat(viaLink(link).err()).contains("building");
    }

    private Result viaLink(Path link) {
        Map<String, String> environment =
                Map.of("PATH", sandbox.directory().resolve("bin") + ":" + System.getenv("PATH"), "YONDER_NO_BUILD", "");
        return sandbox.startProgram(environment, List.of(link.toString(), "two words"))
                .awaitExit()
                .succeeded();
    }

    private Map<String, String> oldJdkOnly() throws IOException {
        Path old = sandbox.directory().resolve("my jdks/17");
        executable(old.resolve("bin/java"), "#!/bin/sh\nexit 9\n");
        executable(old.resolve("bin/javac"), "#!/bin/sh\nexit 9\n");
        Files.writeString(old.resolve("release"), "JAVA_VERSION=\"17.0.15\"\n");
        return Map.of(
                "JAVA_HOME", old.toString(),
                "PATH", old.resolve("bin") + ":" + System.getenv("PATH"),
                "YONDER_JDK_PATH", "/nonexistent:" + old.getParent());
    }

    private static void executable(Path file, String text) throws IOException {
        Files.createDirectories(file.getParent());
        Files.setPosixFilePermissions(Files.writeString(file, text), PosixFilePermissions.fromString("rwx------"));
    }

    private static Map<Path, Long> dates(Path tree) throws IOException {
        try (Stream<Path> files = Files.walk(tree)) {
            return files.collect(
                    Collectors.toMap(file -> file, file -> file.toFile().lastModified()));
        }
    }
}
