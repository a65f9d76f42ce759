package dev.yonder.itests.faults;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Damaged jars are offered for backends that carry nothing at the time. Each test leaves the job on shm, with a sound TCP. */
class DamagedBackendTest {
    private static final String REASON = "this version cannot write";

    private static DamagedJars jars;
    private static Path deploy;
    private static Job job;

    @BeforeAll
    static void startJob(@TempDir Path folder) throws IOException {
        jars = new DamagedJars(folder);
        deploy = Files.createDirectory(folder.resolve("deploy"));
        job = Job.start(2, "--set", "deploy.dir=" + deploy);
        assertCarriedBy("shm");
    }

    @AfterAll
    static void finishJob() {
        try (Job ending = job) {
            ending.finish().succeeded();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "transport-tcp,dev.yonder.transport.tcp.TcpEndpoint$TcpLink",
        "transport-verbs,dev.yonder.transport.verbs.SendQueue",
        "storage-hipfile,dev.yonder.backend.hipfile.HipFileWorker",
        "dpu-soft,dev.yonder.backend.soft.KernelTasklet"
    })
    void shouldRefuseAJarThatLacksAClass(String bundle, String className) throws IOException {
        assertRefused(
                "lacks the class " + className,
                "update",
                bundle,
                jars.withoutClass(bundle, className).toString());
    }

    @Test
    void shouldKeepTheIdleTransportWhenItsUpdateCarriesNothing() throws IOException {
        String before = job.ctl("list");
        Path jar = jars.tcpThatCannotWrite(REASON);

        assertRefused(REASON, "update", "transport-tcp", jar.toString());
        Path renamed = DamagedJars.rename(jars.tcpThatCannotWrite(REASON), "other");
        assertRefused("other cannot take over", "update", "transport-tcp", renamed.toString());
        Files.move(jar, deploy.resolve("tcp.jar"), StandardCopyOption.ATOMIC_MOVE);
        job.launcher()
                .awaitWhileRunning(
                        "both ranks refuse the jar",
                        () -> job.launcher()
                                        .err()
                                        .lines()
                                        .filter(line -> line.contains("refused tcp.jar") && line.contains(REASON))
                                        .count()
                                == 2);

        assertEquals(before, job.ctl("list"));
        job.ctl("stop", "transport-shm");
        assertCarriedBy("tcp");
        job.ctl("start", "transport-shm");
    }

    @Test
    void shouldNotLeaveTheTrafficToATransportThatCarriesNothing() throws IOException {
        job.onAll(rank -> Bundles.stop(rank, "verbs"));
        job.ctl("uninstall", "transport-tcp");
        job.ctl("install", jars.tcpThatCannotWrite(REASON).toString());

        assertRefused(REASON, "stop", "transport-shm");
        assertRefused("--force", "uninstall", "transport-shm");
        assertCarriedBy("shm");

        job.ctl("update", "transport-tcp", jars.whole("transport-tcp").toString());
    }

    private static void assertRefused(String reason, String... arguments) {
        Command.Result result = job.beginCtl(arguments).awaitExit();
        assertEquals(1, result.exitCode(), result.err());
        assertTrue(result.err().contains(reason), result.err());
    }

    private static void assertCarriedBy(String transport) {
        job.onAll(rank -> {
            rank.barrier();
            assertEquals(transport, rank.communicator().transportTo(rank.next()));
        });
    }
}
