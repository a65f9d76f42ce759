package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.offload.PluginInfo;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Loopback;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Plugins that come, go, throw and hang in one running worker. Each test starts with release 1.0.0 of the probe. */
class PluginLifeTest {
    private static Job job;

    @BeforeAll
    static void startWorker() {
        job = Job.start(1);
        job.on(0, rank -> {
            Kept.connect(rank);
            rank.keep(
                    "worker",
                    start(rank, "10m")
                            .set(
                                    "deploy.dir",
                                    "" + Files.createDirectory(rank.directory().resolve("deploy")))
                            .start());
        });
    }

    private static Worker.Builder start(Rank rank, String patience) {
        return Kept.service(rank)
                .newWorker()
                .plugins("loopback")
                .maxTasks(8)
                .set("offload.timeout", patience)
                .set("core.grace", patience);
    }

    @BeforeEach
    void installProbe() {
        job.on(0, rank -> {
            Worker worker = Kept.worker(rank);
            if (worker.plugins().size() > 1) {
                worker.uninstall("probe");
            }
            worker.install(Probe.jar(rank.directory(), "Probe", "forgets"));
            worker.update(Probe.jar(rank.directory()));
        });
    }

    @AfterAll
    static void closeJob() {
        job.close();
    }

    private static Path release(Rank rank, String version, String... changes) throws IOException {
        return Probe.jar(
                rank.directory(),
                Stream.concat(Stream.of("Bundle-Version", version), Stream.of(changes))
                        .toArray(String[]::new));
    }

    @Test
    void shouldFinishRunningCommandsHoldLaterOnesAndHandOverState() {
        job.on(0, rank -> {
            Worker worker = Kept.worker(rank);
            Probe probe = Probe.of(worker);
            Path gate = rank.directory().resolve("gate");
            Request<String> running = probe.send("later", gate);
            Request<String> kept = probe.send("keep");
            assertThat(probe.ask("count")).isEqualTo("1.0.0 1");
            Path next = release(rank, "2.0.0");
            CompletableFuture<Void> update = CompletableFuture.runAsync(() -> worker.update(next));

            // Commands are answered until the update has begun, and then one is held.
            int answered = 1;
            Request<String> held = probe.send("count");
            for (; Await.within(Duration.ofSeconds(1), held::isDone); held = probe.send("count")) {
                assertThat(held.await()).isEqualTo("1.0.0 " + ++answered);
            }
            assertThat(Loopback.of(worker).echoAsync(5).await()).isEqualTo(5);
            assertThat(update).isNotDone();
            Files.createFile(gate);
            update.join();

            assertThat(running.await()).isEqualTo("1.0.0");
            assertThat(held.await()).endsWith(" " + (answered + 1));
            assertThat(probe.ask("count")).isEqualTo("2.0.0 " + (answered + 2));
            probe.ask("release");
            assertThat(kept.await()).isEqualTo("2.0.0");
        });
    }

    @Test
    void shouldFailKeptCommandsThatNoSuccessorTakes() {
        job.on(0, rank -> {
            Kept.worker(rank).update(release(rank, "2.0.0", "Probe", "forgets"));
            Probe probe = Probe.of(Kept.worker(rank));
            Request<String> kept = probe.send("keep");
            probe.ask("count");
            Kept.worker(rank).reload("probe");
            assertFails(ErrorCode.BACKEND_GONE, kept::await);
            assertThat(probe.ask("count")).isEqualTo("2.0.0 1");
        });
    }

    @Test
    void shouldKeepServingWhenAJarIsRefused() {
        job.on(0, rank -> {
            Worker worker = Kept.worker(rank);
            Probe probe = Probe.of(worker);
            probe.ask("count");
            Map<Path, String> reasons = Map.of(
                    release(rank, "2.0.0", "Probe", "fails"),
                    "not today",
                    release(rank, "2.0.0", "Probe", "aborts"),
                    "after registering",
                    release(rank, "2.0.0", "Yonder-Plugin", "no version"),
                    "has 'no version'",
                    release(rank, "2.0.0", "Require-Bundle", "missing"),
                    "cannot be resolved",
                    Files.writeString(rank.directory().resolve("text.jar"), "text"),
                    "corrupt or not a bundle",
                    rank.directory().resolve("absent.jar"),
                    "cannot read");
            reasons.forEach(
                    (jar, reason) -> assertThat(assertFails(ErrorCode.INVALID_ARGUMENT, () -> worker.update(jar)))
                            .hasMessageContaining(reason));
            Path rival = release(rank, "2.0.0", "Bundle-SymbolicName", "rival");
            assertThat(assertFails(ErrorCode.INVALID_ARGUMENT, () -> worker.install(rival)))
                    .hasMessageContaining("has the plugin probe already");
            assertFails(ErrorCode.NOT_FOUND, () -> worker.uninstall("absent"));
            assertThat(probe.ask("count")).isEqualTo("1.0.0 2");
        });
    }

    @Test
    void shouldUndoWhatARefusedSuccessorDidToTheState() {
        job.on(0, rank -> {
            Worker worker = Kept.worker(rank);
            Probe probe = Probe.of(worker);
            String notes = "[cells, fixed, keyed, list] [[1, 2], [3, 4]] [Optional[[5, 6]]] [[7]] true 8 true";
            Path spoiler = release(rank, "2.0.0", "Probe", "spoils");
            assertThat(assertFails(ErrorCode.INVALID_ARGUMENT, () -> worker.update(spoiler)))
                    .hasMessageContaining("too late");
            assertThat(probe.ask("notes")).isEqualTo(notes);

            // The same for a state that waits for a successor.
            worker.uninstall("probe");
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> worker.install(spoiler));
            worker.install(release(rank, "3.0.0"));
            assertThat(probe.ask("notes")).isEqualTo(notes);
        });
    }

    @Test
    void shouldRefuseAnotherVersionByName() {
        job.on(0, rank -> {
            Worker worker = Kept.worker(rank);
            Probe old = Probe.of(worker);
            assertThat(assertFails(ErrorCode.NOT_FOUND, () -> worker.plugin("rdmo", 1)))
                    .hasMessageContaining("it has [loopback, probe]");
            worker.update(release(rank, "2.0.0", "Yonder-Plugin", "probe;version=2"));
            assertThat(worker.plugins()).containsExactly(new PluginInfo("loopback", 1), new PluginInfo("probe", 2));

            String text = "worker " + worker.info().id()
                    + " has version 2 of the plugin probe, but the client is for version 1";
            assertThat(assertFails(ErrorCode.UNSUPPORTED, () -> old.ask("count")))
                    .hasMessage(text);
            assertThat(assertFails(ErrorCode.UNSUPPORTED, () -> Probe.of(worker)))
                    .hasMessage(text);
            assertThat(new Probe(worker.plugin("probe", 2)).ask("count")).isEqualTo("2.0.0 1");
        });
    }

    @Test
    void shouldFailOnlyTheCommandThatThrowsAndLimitTasks() {
        job.on(0, rank -> {
            Probe probe = Probe.of(Kept.worker(rank));
            assertThat(assertFails(ErrorCode.HANDLER_FAILED, () -> probe.ask("throw")))
                    .hasMessageContainingAll("plugin probe", "StackOverflowError: as asked");
            assertFails(ErrorCode.LIMIT_EXCEEDED, () -> probe.ask("flood"));

            List<Request<String>> kept =
                    Stream.generate(() -> probe.send("keep")).limit(8).toList();
            assertThat(assertFails(ErrorCode.LIMIT_EXCEEDED, () -> probe.send("count")))
                    .hasMessageStartingWith("8 commands");
            try (Worker again = Kept.service(rank)
                    .newWorker()
                    .id(Kept.worker(rank).info().id())
                    .start()) {
                Await.until(
                        "all are released",
                        () -> Probe.of(again).ask("release").isEmpty()
                                && kept.getLast().isDone());
            }
            Request.awaitAll(kept);
            assertThat(probe.ask("count")).isEqualTo("1.0.0 1");
        });
    }

    @Test
    void shouldTakeChangesFromCtlAndTheDeployFolder() throws IOException {
        String id = job.ask(0, rank -> "" + Kept.worker(rank).info().id());
        Path folder = job.sandbox().directory();
        job.on(0, rank -> rank.keep("probe", Probe.of(Kept.worker(rank))).ask("count"));
        job.ctl("--worker", id, "update", "org.example.probe", "" + Probe.jar(folder, "Bundle-Version", "2.0.0"));
        assertThat(job.ctl("--worker", id, "list"))
                .containsPattern(id + " +\\d+ +org.example.probe +ACTIVE +2.0.0 +yes");
        assertThat(job.ctl("--worker", id, "routes")).containsPattern(id + " +its host +(shm|tcp) +yes +up");
        job.ctl("--worker", id, "uninstall", "org.example.probe");
        job.on(0, rank -> rank.keep("held", rank.kept("probe", Probe.class).send("count")));
        job.ctl("--worker", id, "install", "" + Probe.jar(folder, "Bundle-Version", "3.0.0"));
        assertThat(job.<Object>ask(0, rank -> rank.kept("held", Request.class).await()))
                .isEqualTo("3.0.0 2");
        assertThat(job.beginCtl("--worker", "99", "list").awaitExit().err())
                .isEqualTo("yonder: job 'test' has no worker 99; it has [" + id + "]\n");

        job.on(0, rank -> {
            Path deployed = rank.directory().resolve("deploy/other.jar");
            PluginInfo other = new PluginInfo("other", 1);
            for (String version : List.of("4.0.0", "5.0.0")) {
                Path jar = release(rank, version, "Bundle-SymbolicName", "other", "Yonder-Plugin", "other;version=1");
                Files.move(jar, deployed, StandardCopyOption.ATOMIC_MOVE);
                Await.until(
                        version + " serves",
                        () -> Kept.worker(rank).plugins().contains(other)
                                && new Probe(Kept.worker(rank).plugin("other", 1))
                                        .ask("count")
                                        .startsWith(version));
            }
            Files.delete(deployed);
            Await.until("it is gone", () -> !Kept.worker(rank).plugins().contains(other));
        });
    }

    @Test
    void shouldFailOnlyTheCommandsOfAPluginThatHangsOrIsGone() {
        job.on(0, rank -> {
            try (Worker worker = start(rank, "10m")
                    .set("offload.timeout", "2s")
                    .set("core.grace", "1s")
                    .start()) {
                worker.install(Probe.jar(rank.directory()));
                Probe probe = Probe.of(worker);
                // The warning about it cannot be written, which must hold up nothing.
                Path unmute = rank.directory().resolve("unmute");
                probe.ask("mute", unmute);
                assertThat(assertFails(ErrorCode.TIMEOUT, () -> probe.ask("sleep")))
                        .hasMessageContaining("plugin probe of worker");
                Files.createFile(unmute);
                Await.until(
                        "the interrupt has freed it",
                        () -> probe.send("count")
                                .toCompletableFuture()
                                .handle((_, e) -> e == null)
                                .join());

                List<Request<String>> lost = List.of(
                        probe.send("keep"), probe.send("hang", rank.directory().resolve("never")), probe.send("count"));
                assertThat(Loopback.of(worker).echoAsync(1).await()).isEqualTo(1);
                lost.forEach(request -> assertFails(ErrorCode.TIMEOUT, request::await));
                assertFails(ErrorCode.TIMEOUT, () -> probe.ask("count"));
                worker.update(release(rank, "2.0.0"));
                assertThat(probe.ask("count")).isEqualTo("2.0.0 1");

                worker.uninstall("probe");
                assertThat(assertFails(ErrorCode.NO_BACKEND, () -> probe.ask("count")))
                        .hasMessageContaining("core.grace");
                assertThat(Loopback.of(worker).echoAsync(2).await()).isEqualTo(2);
            }
        });
    }
}
