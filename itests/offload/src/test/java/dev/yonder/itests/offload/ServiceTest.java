package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.PluginInfo;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Loopback;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** A service that {@code yonder service} started, and a job that is set to use it. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ServiceTest {
    private static final String ODD = "a b; $(c) \"d\" é";
    private static Sandbox sandbox;
    private static Command daemon;
    private static Job job;
    private static String address;

    @BeforeAll
    static void startService() throws IOException {
        sandbox = new Sandbox();
        Path plugins = Files.createDirectory(sandbox.directory().resolve("my plugins"));
        Probe.jar(plugins);
        daemon = sandbox.start(
                List.of("service", "--max-workers", "2", "--plugin-dir", "" + plugins, "--key-file", "the.key"));
        String service = daemon.awaitLine(line -> line.startsWith("offload.service="));
        address = service.substring(service.indexOf('=') + 1);
        job = Job.start(1, "--set", service, "--set", daemon.awaitLine(line -> line.startsWith("offload.keyFile=")));
        job.on(0, Kept::connect);
    }

    @AfterAll
    static void closeAll() {
        try (Sandbox _ = sandbox) {
            job.close();
        }
    }

    @Test
    void shouldAdmitOnlyHoldersOfItsKey() throws IOException {
        assertThat(address).startsWith("127.0.0.1:");
        assertThat(Files.getPosixFilePermissions(sandbox.directory().resolve("the.key")))
                .hasSize(2);
        int port = Integer.parseInt(address.split(":", -1)[1]);
        String wrong = Files.writeString(Files.createTempFile(sandbox.directory(), "", ".key"), "another key's bytes")
                .toString();
        job.on(0, rank -> {
            InetSocketAddress at = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
            assertThat(assertFails(
                            ErrorCode.PROTOCOL_ERROR, () -> OffloadService.connect(rank.yonder(), at, Path.of(wrong))))
                    .hasMessageContaining("key");
            assertFails(
                    ErrorCode.INVALID_ARGUMENT,
                    () -> OffloadService.connect(rank.yonder(), at, Path.of(wrong + ".absent")));
        });
        Command.Result refused = sandbox.yonder("service", "stop", "--at", address, "--key-file", wrong);
        assertThat(refused.exitCode()).isEqualTo(1);
        assertThat(refused.err()).contains("another job key").hasLineCount(1);
    }

    @Test
    void shouldStartWorkersAsDescribedWithinItsLimitAndReapThem() {
        job.on(0, rank -> {
            OffloadService service = Kept.service(rank);
            assertThat(service.maxWorkers()).isEqualTo(2);
            assertThat(service.plugins())
                    .extracting(PluginInfo::name)
                    .containsExactly("collectives", "loopback", "messaging", "probe", "rdmo");
            assertFails(ErrorCode.NOT_FOUND, service.newWorker().plugins("absent")::start);
            assertFails(ErrorCode.INVALID_ARGUMENT, service.newWorker().cpus(9999)::start);
            assertFails(ErrorCode.INVALID_ARGUMENT, service.newWorker().environment("A=B", "")::start);
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> service.newWorker().maxTasks(0));
            assertThat(assertFails(
                            ErrorCode.INVALID_ARGUMENT, service.newWorker().set("core.direct", "maybe")::start))
                    .hasMessageContaining("core.direct is 'maybe'");
            Await.until("the failed worker is gone", () -> service.workers().isEmpty());

            int cpu = service.cpus().last();
            Path closed = rank.directory().resolve("closed");
            Request<Worker> starting = service.newWorker().id(0).group(3).startAsync();
            Await.until("it is listed", () -> !service.workers().isEmpty());
            Worker first = service.newWorker()
                    .group(4)
                    .cpus(cpu)
                    .environment("ODD", ODD)
                    // This prints to standard output before the worker does.
                    .environment("JDK_JAVA_OPTIONS", "--show-version")
                    .set("probe.odd", ODD)
                    .set("probe.closed", "" + closed)
                    .plugins("probe")
                    .start();
            Worker second = starting.await();

            assertThat(service.workers(4)).containsExactly(first.info());
            assertThat(service.workers()).containsExactly(second.info(), first.info());
            assertThat(List.of(
                            Probe.of(first).ask("variable", "ODD"),
                            Probe.of(first).ask("setting", "probe.odd")))
                    .containsOnly(ODD);
            assertThat(Probe.of(first).ask("worker"))
                    .isEqualTo("" + first.info().id());
            assertThat(Files.readString(Path.of("/proc/" + first.info().pid() + "/status")))
                    .contains("Cpus_allowed_list:\t" + cpu + "\n");
            assertFails(ErrorCode.LIMIT_EXCEEDED, service.newWorker()::start);

            Worker joined = service.newWorker()
                    .id(first.info().id())
                    .plugins("loopback")
                    .start();
            assertThat(joined.info()).isEqualTo(first.info());
            Probe probe = Probe.of(first);
            Request<String> waiting = probe.send("keep");
            probe.ask("count");
            Request<Void> stop = first.stopAsync();
            assertFails(ErrorCode.WRONG_STATE, () -> probe.send("count"));
            Probe.of(joined).ask("release");
            stop.await();
            assertThat(waiting.await()).isEqualTo("1.0.0");

            Request<String> abandoned = Probe.of(joined).send("keep");
            assertThat(Loopback.of(joined).echoAsync(1).await()).isEqualTo(1);
            joined.abandon();
            assertFails(ErrorCode.CLOSED, abandoned::await);
            Kept.awaitEnd(first.info().pid());
            assertThat(closed).exists();

            service.stopWorker(0);
            assertFails(ErrorCode.PEER_FAILED, second::plugins);
            assertFails(ErrorCode.NOT_FOUND, () -> service.stopWorker(0));
            assertThat(service.workers()).isEmpty();
        });
    }

    @Test
    void shouldOutliveAFrozenWorkerAndAFrozenService() {
        String key = sandbox.directory().resolve("the.key").toString();
        try (Job impatient = Job.start(
                1,
                "--set",
                "offload.service=" + address,
                "--set",
                "offload.keyFile=" + key,
                "--set",
                "core.timeout=3s",
                "--set",
                "core.onSilence=cut")) {
            impatient.on(0, rank -> {
                Domain domain = Domain.create(rank.yonder());
                domain.setBufferCount(1).allocateBuffer(8);
                Worker worker = OffloadService.connect(rank.yonder())
                        .newWorker()
                        .plugins("probe")
                        .start();
                domain.setWorkers(Map.of(0L, worker))
                        .setExchange(Exchange.over(rank.communicator()))
                        .start();
                Probe probe = Probe.of(domain, 0);
                probe.ask("put", 0, 0, 0, 1);
                ProcessHandle process = Kept.processOf(worker.info().pid());
                Processes.freeze(process);

                YonderException failure = assertFails(ErrorCode.PEER_FAILED, () -> probe.ask("count"));
                assertThat(Processes.hasEnded(process))
                        .as("it has exited, and so cannot write")
                        .isTrue();
                assertThat(failure).hasMessageContaining("silent");
                domain.stop();
                worker.close();
                rank.keep("domain", domain)
                        .setWorkers(Map.of(
                                0L,
                                OffloadService.connect(rank.yonder())
                                        .newWorker()
                                        .start()))
                        .start();
            });
            Processes.freeze(daemon.process().toHandle());
            try {
                impatient.on(0, rank -> Kept.domain(rank).stop());
            } finally {
                Processes.thaw(daemon.process().toHandle());
            }
        }
        job.on(
                0,
                rank -> Await.until(
                        "that job's worker is reaped",
                        () -> Kept.service(rank).workers().isEmpty()));
    }

    @Test
    void shouldRefuseBadOptionsInOneLine() {
        for (String options : List.of(
                "--listen nowhere", "--cpus 3-1", "--max-workers 0", "--plugin-dir absent", "list --at " + address)) {
            Command.Result result = sandbox.yonder(("service " + options).split(" ", -1));
            assertThat(result.exitCode()).as(options).isEqualTo(2);
            assertThat(result.err()).hasLineCount(1);
        }
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void shouldKeepAWorkerOfItsOwnUntilItStops() {
        assertThat(sandbox.yonder("service", "start", "--worker", "40", "--group", "6", "--plugin", "probe")
                        .succeeded()
                        .out())
                .isEqualTo("40\n");
        job.on(0, rank -> {
            for (int visit = 1; visit <= 2; visit++) {
                try (Worker worker = Kept.service(rank).newWorker().id(40).start()) {
                    assertThat(Probe.of(worker).ask("count")).isEqualTo("1.0.0 " + visit);
                }
            }
        });
        JsonObject listing = JsonParser.parseString(
                        sandbox.yonder("service", "list", "--json").succeeded().out())
                .getAsJsonObject();
        assertThat(listing.get("plugins").toString()).contains("{\"plugin\":\"probe\",\"version\":1}");
        JsonObject worker = listing.getAsJsonArray("workers").get(0).getAsJsonObject();
        assertThat(List.of(worker.get("worker").getAsLong(), worker.get("group").getAsLong()))
                .containsExactly(40L, 6L);

        sandbox.yonder("service", "stop").succeeded();
        daemon.awaitExit().succeeded();
        assertThat(ProcessHandle.of(worker.get("pid").getAsLong())).isEmpty();
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
        assertThat(sandbox.yonder("service", "list").err()).contains("no offload service");
        job.on(0, rank -> assertFails(ErrorCode.PEER_FAILED, Kept.service(rank)::workers));
    }
}
