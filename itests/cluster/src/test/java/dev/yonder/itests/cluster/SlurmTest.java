package dev.yonder.itests.cluster;

import static dev.yonder.itests.cluster.Programs.YONDER;
import static dev.yonder.itests.cluster.Programs.join;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A Slurm cluster of one node, in a host of the test's own. */
class SlurmTest {
    private static String configurationIn(Path folder) {
        return """
            ClusterName=test
            SlurmctldHost=host2(10.77.0.3)
            NodeName=host2 NodeAddr=10.77.0.3 CPUs=1
            PartitionName=all Nodes=host2 Default=YES
            AuthType=auth/none
            CredType=cred/none
            ProctrackType=proctrack/pgid
            MailProg=/bin/true
            StateSaveLocation=%1$s/state
            SlurmdSpoolDir=%1$s/spool
            SlurmctldPidFile=%1$s/slurmctld.pid
            SlurmdPidFile=%1$s/slurmd.pid
            TmpFS=%1$s
            """.formatted(folder);
    }

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldCountWordsWithPmixAndRefuseWithout() throws IOException {
        assumeTrue(
                Files.isExecutable(Path.of("/usr/sbin/slurmd")), "needs Debian's slurmctld, slurmd and slurm-client");
        try (Hosts hosts = new Hosts()) {
            Path configuration =
                    Files.writeString(sandbox.directory().resolve("slurm.conf"), configurationIn(sandbox.directory()));
            Files.createDirectory(sandbox.directory().resolve("state"));
            Files.createDirectory(sandbox.directory().resolve("spool"));
            Function<List<String>, Command> start = line ->
                    sandbox.startProgram(Map.of("SLURM_CONF", configuration.toString()), join(hosts.enter(2), line));
            Command controller = start.apply(List.of("/usr/sbin/slurmctld", "-D"));
            controller.awaitWhileRunning(
                    "the controller runs", () -> controller.err().contains("Running as primary"));
            Command node = start.apply(List.of("/usr/sbin/slurmd", "-D"));
            node.awaitWhileRunning(
                    "the node is idle",
                    () -> start.apply(List.of("sinfo", "-ho", "%t"))
                            .awaitExit()
                            .out()
                            .equals("idle\n"));
            List<String> exec = join(List.of("--overcommit", "-n", "3", YONDER, "exec"), Programs.wordCount(sandbox));

            Command.Result with =
                    start.apply(join(List.of("srun", "--mpi=pmix"), exec)).awaitExit();
            Command.Result without =
                    start.apply(join(List.of("srun", "--mpi=none"), exec)).awaitExit();

            assertThat(with.succeeded().out()).isEqualTo(Programs.COUNTS);
            assertThat(without.exitCode()).isEqualTo(2);
            assertThat(without.err()).contains("SLURM_STEP_NUM_TASKS is 3", "srun --mpi=pmix");
        }
    }
}
