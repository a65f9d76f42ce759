package dev.yonder.itests.cluster;

import static dev.yonder.itests.cluster.Programs.YONDER;
import static dev.yonder.itests.cluster.Programs.join;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Open MPI's launcher, from the folder that {@code -Dyonder.test.openmpi} names or that {@code .ci/run} installs. */
class MpirunTest {
    private static final Path MPIRUN =
            Path.of(System.getProperty("yonder.test.openmpi", "" + Checkout.installed("openmpi")), "bin/mpirun");

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @AutoClose
    private Hosts hosts;

    @BeforeEach
    void makeHosts() {
        assumeTrue(Files.isExecutable(MPIRUN), "needs Open MPI at " + MPIRUN);
        hosts = new Hosts();
    }

    /** Returns the words that start it on the first host. */
    private List<String> mpirun(Sandbox in, String... options) {
        return join(
                hosts.enter(0),
                List.of(
                        "TMPDIR=" + in.directory(),
                        MPIRUN.toString(),
                        "--allow-run-as-root",
                        "--oversubscribe",
                        "--bind-to",
                        "none"),
                List.of(options));
    }

    @Test
    void shouldCountWordsFromASourceFile() throws IOException {
        List<String> line = join(
                mpirun(sandbox, "-n", "3", YONDER, "exec", Programs.WORD_COUNT.toString()), Programs.words(sandbox));

        Command.Result result = sandbox.startProgram(Map.of(), line).awaitExit().succeeded();

        assertThat(result.out()).isEqualTo(Programs.COUNTS);
        assertThat(result.err()).doesNotContain("WARNING", "warn", "Exception");
    }

    @Test
    void shouldSpanHostsWithNoSettingAndKeepTheKeyOutOfSight() throws IOException {
        // It stands in for ssh.
        Path agent =
                Files.writeString(sandbox.directory().resolve("agent"), """
                #!/bin/sh
                shift
                exec %s sh -c "$*"
                """.formatted(Programs.quoted(hosts.enter(1))));
        assertThat(agent.toFile().setExecutable(true)).isTrue();
        Command capture = hosts.capture(sandbox);
        try (Job job = Job.startBy(
                3,
                (own, program) -> own.startProgram(
                        Map.of("PRTE_MCA_plm_ssh_agent", agent.toString(), "PRTE_MCA_prte_if_include", "eth0"),
                        join(
                                mpirun(
                                        own,
                                        "--leave-session-attached",
                                        "--host",
                                        "10.77.0.1:2,10.77.0.2:1",
                                        "-n",
                                        "3",
                                        YONDER,
                                        "exec"),
                                program)))) {
            assertThat(job.<List<String>>ask(
                            0,
                            rank -> List.of(
                                    rank.communicator().transportTo(1),
                                    rank.communicator().transportTo(2))))
                    .containsExactly("shm", "tcp");

            assertThat(job.<String>ask(
                            2,
                            _ -> RankRecord.running()
                                    .getFirst()
                                    .control()
                                    .getAddress()
                                    .getHostAddress()))
                    .isEqualTo("10.77.0.2");
            String key = job.ask(2, _ -> RankRecord.running().getFirst().key().text());
            String secret = new String(HexFormat.of().parseHex(key), UTF_8);
            assertThat(secret).hasSize(64);
            for (ProcessHandle process : job.launcher().family()) {
                for (String part : List.of("cmdline", "environ")) {
                    String visible = new String(Files.readAllBytes(Path.of("/proc/" + process.pid(), part)), UTF_8);
                    assertThat(visible.contains(key) || visible.contains(secret))
                            .as("the key is in " + part)
                            .isFalse();
                }
            }
            job.finish().succeeded();
            String packets = hosts.packetsOf(capture);
            assertThat(packets.contains("YOND")).as("the job's traffic").isTrue();
            assertThat(packets.contains(key) || packets.contains(secret))
                    .as("the key is on the network")
                    .isFalse();
        }
    }

    /** libpmix 6.1 compresses a string of more than 4,096 bytes and returns it so. */
    @Test
    void shouldJoinOnAHostWithHundredsOfAddresses() throws IOException {
        Path library = Checkout.installed("pmix6/lib/libpmix.so.2");
        assumeTrue(Files.exists(library), "needs libpmix 6.1 at " + library);
        // As many IPv4 addresses would abort mpirun itself.
        String add = "seq -f 'address add fd79:1111:2222:3333:4444:5555:6666:%g/64 dev eth1 nodad' 200 | ip -batch -";
        sandbox.startProgram(Map.of(), join(hosts.enter(0), List.of("sh", "-ec", add)))
                .awaitExit()
                .succeeded();
        List<String> line = join(mpirun(sandbox, "-n", "2", YONDER, "exec"), Programs.wordCount(sandbox));

        Command.Result result = sandbox.startProgram(Map.of("YONDER_PMIX_LIBRARY", library.toString()), line)
                .awaitExit()
                .succeeded();

        assertThat(result.out()).isEqualTo(Programs.COUNTS);
    }

    @Test
    void shouldSayWhyItCannotJoin() {
        List<String> exec = join(List.of(YONDER, "exec"), sandbox.program(EnvironmentTest.Joiner.class));
        List<String> line = join(
                mpirun(sandbox, "-n", "1"),
                exec,
                List.of(
                        "pmix.library=/missing/libpmix.so",
                        "pmix.library=libm.so.6",
                        "job.size=1",
                        "job.joinTimeout=500ms"),
                List.of(":", "-n", "1", "sleep", "600"));
        Command job = sandbox.startProgram(Map.of(), line);

        job.awaitLine(text -> text.startsWith("TIMEOUT"));

        assertThat(job.out().lines())
                .satisfiesExactly(
                        text -> assertThat(text).contains("cannot load /missing/libpmix.so", "YONDER_PMIX_LIBRARY"),
                        text -> assertThat(text).contains("not libpmix"),
                        text -> assertThat(text).isEqualTo("joined"),
                        text -> assertThat(text).contains("the 2 ranks did not all reach", "job.joinTimeout"));
    }
}
