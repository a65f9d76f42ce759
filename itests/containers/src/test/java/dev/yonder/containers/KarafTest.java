package dev.yonder.containers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Karaf as it is downloaded, with the changes of docs/containers.md, no listener but that of {@code bin/stop}, and no repository but the KAR. */
final class KarafTest extends ContainerContract {
    private static final String LOG = "data/log/karaf.log";

    private final Path home = sandbox.directory().resolve("karaf");

    @Override
    Command start(String configuration) throws IOException {
        unpack(configuration);
        return launch();
    }

    private void unpack(String configuration) throws IOException {
        Files.createDirectory(home);
        String archive = DOWNLOADS.resolve("apache-karaf.tar.gz").toString();
        sandbox.startProgram(Map.of(), List.of("tar", "-xzf", archive, "--strip-components=1", "-C", home.toString()))
                .awaitExit()
                .succeeded();
        prepareForYonder();
        cutOffNetwork();
        Files.writeString(home.resolve("etc/dev.yonder.cfg"), configuration);
        Files.copy(KAR, home.resolve("deploy/yonder.kar"));
    }

    @Override
    Command launch() throws IOException {
        return launch(jvmFlags(), "server");
    }

    private static String jvmFlags() throws IOException {
        return Files.readString(DISTRIBUTION.resolve("lib/jvm.options")).strip();
    }

    private Command launch(String flags, String mode) {
        return sandbox.startProgram(
                Map.of(
                        "EXTRA_JAVA_OPTS",
                        flags + " -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Duser.home=" + home,
                        "KARAF_EXEC",
                        "exec"),
                List.of(home.resolve("bin/karaf").toString(), mode));
    }

    @Override
    void stop() {
        sandbox.startProgram(Map.of(), List.of(home.resolve("bin/stop").toString()))
                .awaitExit()
                .succeeded();
    }

    @Test
    void shouldServeTheShellAndTheMetrics() throws IOException {
        String address = sandbox.reserveAddress();
        Command desk = startJob("metrics.listen = " + address);
        type(desk, "open first");
        awaitNext("first is at \\d+ on shm");
        container.awaitWhileRunning(
                "the console answers", () -> ctl("list").out().contains("transport-tcp"));

        Command shell = sandbox.start(List.of("shell", "mixed", "--rank", "1"));
        type(shell, "routes\nstop core\nyonder:stop transport-shm\nlist | grep RESOLVED");
        shell.process().getOutputStream().close();
        Command.Result result = shell.awaitExit();

        assertThat(result.err()).hasLineCount(1).contains("core is not a backend");
        assertThat(result.out()).containsPattern("(?s)\n0 +shm +true +up.*transport-shm +\\S*RESOLVED");
        awaitNext("first is at \\d+ on tcp");
        container.awaitWhileRunning("the page is served", () -> log().contains("serves its counters"));
        try (InputStream page =
                URI.create("http://" + address + "/metrics").toURL().openStream()) {
            assertThat(new String(page.readAllBytes(), UTF_8))
                    .containsPattern(
                            "yonder_operations_total\\{model=\"window\",rank=\"1\",yonder_job=\"mixed\"} [1-9]");
        }
        assertThat(log()).contains("rank 1 has joined the job mixed", "rank 1 has stopped transport-shm");
    }

    /** No release's console runs on JDK 25, so this one gets the one call changed that keeps it from running. */
    @Test
    void shouldRunItsCommandsInKarafsConsole() throws IOException {
        unpack("");
        SubjectPatch.apply(
                home.resolve(
                        "system/org/apache/karaf/shell/org.apache.karaf.shell.core/4.4.10/org.apache.karaf.shell.core-4.4.10.jar"));
        container = launch(jvmFlags(), "console");
        container.awaitWhileRunning("Yonder has started", () -> {
            String job = "job-" + container.process().pid();
            return sandbox.yonder("ctl", job, "list").out().matches("(?s).*transport-tcp +ACTIVE.*");
        });

        type(container, "yonder:stop --force transport-tcp");
        type(container, "yonder:list");
        awaitNext("transport-tcp +RESOLVED");
        type(container, "yonder:waits");
        awaitNext("THREAD +WAITED-MS");
    }

    @Test
    void shouldNameWhatTheJvmLacksAndPublishNoService() throws IOException {
        unpack("");
        deployApplication("first");
        container = launch(jvmFlags().replaceFirst("--add-opens \\S+", ""), "server");
        assertThat(awaitRefusal())
                .endsWith("start the container's JVM with --add-opens java.base/jdk.internal.misc=ALL-UNNAMED");

        edit("etc/config.properties", "jdk.internal.misc, ", "");
        container = launch(jvmFlags().replaceFirst("--enable-native-access\\S+", ""), "server");
        assertThat(awaitRefusal())
                .endsWith("JVM with --enable-native-access=ALL-UNNAMED, and add jdk.internal.misc to the container's"
                        + " org.osgi.framework.bootdelegation");
    }

    /** Returns the line that says why the core does not start, and leaves Karaf stopped, with no log. */
    private String awaitRefusal() throws IOException {
        container.awaitWhileRunning("the core refuses", () -> log().contains("cannot join the job"));
        stop();
        Command.Result result = container.awaitExit();
        String log = log();
        Files.delete(home.resolve(LOG));
        assertThat(log + result.out() + result.err()).doesNotContain("NoClassDefFoundError", "first is at");
        return log.lines()
                .filter(line -> line.contains("cannot join the job"))
                .findFirst()
                .orElseThrow();
    }

    private String log() {
        try {
            return Files.exists(home.resolve(LOG)) ? Files.readString(home.resolve(LOG), ISO_8859_1) : "";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void prepareForYonder() throws IOException {
        edit("bin/inc", "-Djava.security.manager=allow \"", "\"");
        edit("etc/org.apache.felix.eventadmin.impl.EventAdmin.cfg", "AddSubject=true", "AddSubject=false");
        edit(
                "etc/config.properties",
                "\norg.osgi.framework.bootdelegation = ",
                "\norg.osgi.framework.bootdelegation = jdk.internal.misc, ");
    }

    private void cutOffNetwork() throws IOException {
        edit("etc/org.apache.karaf.features.cfg", "ssh/4.4.10, ", "");
        edit("etc/org.apache.karaf.features.cfg", "management/4.4.10, ", "");
        append("etc/custom.properties", "karaf.shutdown.host=127.0.0.1");
        append("etc/org.ops4j.pax.url.mvn.cfg", "org.ops4j.pax.url.mvn.offline=true");
        append("etc/org.ops4j.pax.url.mvn.cfg", "org.ops4j.pax.url.mvn.repositories=${karaf.home.uri}system@id=local");
    }

    @Override
    Path deployFolder() {
        return home.resolve("deploy");
    }

    @Override
    void checkLog(Command.Result result, String... absent) throws IOException {
        List<String> log = log().lines().toList();
        assertThat(featuresInKar())
                .contains("yonder-core", "yonder-support-workers")
                .allSatisfy(feature -> assertThat(log)
                        .anyMatch(line -> line.contains("Adding features") && line.contains(feature + "/")));
        assertThat(log).noneMatch(line -> line.contains("| ERROR |") || line.contains("Unable to install"));
        assertThat(log()).doesNotContain(absent);
        assertThat(result.out() + result.err()).doesNotContain("Exception");
    }

    private static List<String> featuresInKar() throws IOException {
        List<String> features = new ArrayList<>();
        try (FileSystem kar = FileSystems.newFileSystem(KAR);
                Stream<Path> files = Files.walk(kar.getPath("/"))) {
            for (Path file : files.filter(entry -> entry.toString().endsWith("-features.xml"))
                    .toList()) {
                Pattern.compile("<feature name=\"([^\"]+)")
                        .matcher(Files.readString(file))
                        .results()
                        .forEach(match -> features.add(match.group(1)));
            }
        }
        return features;
    }

    private void edit(String file, String from, String to) throws IOException {
        String text = Files.readString(home.resolve(file));
        assertThat(text).as(file).contains(from);
        Files.writeString(home.resolve(file), text.replace(from, to));
    }

    private void append(String file, String line) throws IOException {
        Files.writeString(home.resolve(file), "\n" + line + "\n", StandardOpenOption.APPEND);
    }
}
