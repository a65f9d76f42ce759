package dev.yonder.cli;

import static dev.yonder.cli.Distribution.UNIX_BUNDLE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A transport that the project does not know, and broken versions of it, come into a job under traffic. */
final class OutsideTransportTest {
    private static Path classes;
    private static Path deploy;
    private static BusyJob busy;

    @BeforeAll
    static void startJob(@TempDir Path folder) throws IOException {
        classes = Distribution.compile(folder, "UnixTransport", "yonder-spi.jar");
        deploy = Files.createDirectory(folder.resolve("deploy, ${here}"));
        busy = new BusyJob("--set", "deploy.dir=" + deploy, "--set", "log.level=info");
    }

    @AfterAll
    static void finishJob() {
        busy.close();
    }

    @Test
    void shouldCarryTrafficAndOutliveEveryBadUpdate() throws IOException {
        Path good = jar("Bundle-Version", "1.0.0");
        busy.job.ctl("install", good.toString());
        assertThat(busy.transport()).isEqualTo("unix");
        List<JsonObject> installed = busy.bundle(UNIX_BUNDLE);

        byte[] bytes = Files.readAllBytes(good);
        byte[] damaged = bytes.clone();
        damaged[bytes.length / 2] ^= 0x55;
        assertRefused(file(new byte[0]), "corrupt");
        assertRefused(file(damaged), "corrupt");
        assertRefused(file(Arrays.copyOf(bytes, bytes.length - 30)), "corrupt");
        assertRefused(
                jar("Import-Package", "dev.yonder.spi,org.example.absent"), "cannot be resolved", "org.example.absent");
        assertRefused(jar("Import-Package", "org.osgi.framework"), "not a backend");
        assertRefused(jar("Bundle-SymbolicName", "org.example.other"), "holds org.example.other");
        assertRefused(jar("Fault", "throws"), "failed to start", "the activator broke");
        assertRefused(jar("Fault", "silent"), "registered no backend");
        assertRefused(jar("Fault", "unavailable"), "cannot run here", "the device is missing");
        assertRefused(jar("Fault", "open"), "cannot run here", "the socket is taken");
        assertThat(busy.job
                        .beginCtl(
                                "--rank",
                                "0",
                                "update",
                                UNIX_BUNDLE,
                                jar("Fault", "links").toString())
                        .awaitExit()
                        .err())
                .contains("cannot carry what the old version did");
        assertThat(busy.transport()).isEqualTo("unix");
        assertThat(busy.job.beginCtl("install", good.toString()).awaitExit().err())
                .contains("installed already");
        assertThat(busy.bundle(UNIX_BUNDLE)).hasSize(2).isEqualTo(installed);

        busy.job.ctl("update", UNIX_BUNDLE, jar("Bundle-Version", "2.0.0").toString());
        assertThat(versions()).containsExactly("2.0.0", "2.0.0");
        assertThat(Json.rows(busy.job.ctl("routes", "--json")))
                .filteredOn(row -> row.get("transport").getAsString().equals("unix"))
                .hasSize(2)
                .allMatch(row ->
                        row.get("current").getAsBoolean() && row.get("ring").getAsLong() >= 50);

        busy.job.ctl("uninstall", UNIX_BUNDLE);
        assertThat(busy.transport()).isEqualTo("shm");
        assertThat(versions()).isEmpty();
    }

    @Test
    void shouldFollowTheDeployFolder() throws IOException {
        drop(jar("Bundle-Version", "1.0.0"), "unix.jar", "deployed org.example.unix from unix.jar");
        assertThat(busy.transport()).isEqualTo("unix");

        drop(
                jar("Fault", "throws"),
                "unix.jar",
                "refused unix.jar in the deploy folder: org.example.unix failed to start");
        drop(file(new byte[] {1, 2, 3}), "junk.jar", "refused junk.jar in the deploy folder: the jar is corrupt");
        assertThat(versions()).containsExactly("1.0.0", "1.0.0");
        assertThat(busy.transport()).isEqualTo("unix");

        drop(jar("Bundle-Version", "2.0.0"), "unix-2.jar", "deployed org.example.unix from unix-2.jar");
        assertThat(versions()).containsExactly("2.0.0", "2.0.0");
        busy.awaitTraffic();

        Files.delete(deploy.resolve("unix-2.jar"));
        awaitBothLog("uninstalled org.example.unix");
        Await.until("the traffic returns", () -> busy.transport().equals("shm"));
        assertThat(versions()).isEmpty();
    }

    private static void assertRefused(Path jar, String... reasons) {
        Result result = busy.job.beginCtl("update", UNIX_BUNDLE, jar.toString()).awaitExit();
        assertThat(result.exitCode()).as(reasons[0]).isOne();
        assertThat(result.err()).hasLineCount(1).contains("ranks 0, 1: ").contains(reasons);
        assertThat(busy.transport()).isEqualTo("unix");
        busy.awaitTraffic();
    }

    private static void drop(Path jar, String name, String logged) throws IOException {
        Files.move(jar, deploy.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        awaitBothLog(logged);
    }

    private static void awaitBothLog(String text) {
        Command launcher = busy.job.launcher();
        launcher.awaitWhileRunning(
                "both ranks log " + text,
                () -> launcher.err().lines().filter(line -> line.contains(text)).count() == 2);
    }

    private static List<String> versions() {
        return busy.bundle(UNIX_BUNDLE).stream()
                .map(row -> row.get("version").getAsString())
                .toList();
    }

    private static Path jar(String header, String value) {
        return Distribution.unixJar(classes, Map.of(header, value));
    }

    private static Path file(byte[] bytes) throws IOException {
        return Files.write(Files.createTempFile(classes.getParent(), "bad", ".jar"), bytes);
    }
}
