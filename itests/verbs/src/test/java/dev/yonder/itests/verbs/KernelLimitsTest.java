package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Window;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The limits that only the guest's kernel can set for a test: one of cgroup v2, and locked memory beside an RDMA device. */
class KernelLimitsTest {
    private static final long MIB = 1 << 20;
    private static final String SET_LIMITS = """
            mkdir /run/groups
            mount -t cgroup2 none /run/groups
            echo +memory >/run/groups/cgroup.subtree_control
            mkdir -p /run/groups/job/task
            echo 512M >/run/groups/job/memory.max
            echo $$ >/run/groups/job/task/cgroup.procs
            ulimit -l 8192
            exec setpriv --bounding-set=-ipc_lock "$@"
            """;

    /** Reads into more storage buffers than can be pinned, and then starts a job on RDMA. */
    static final class Program {
        private Program() {}

        public static void main(String[] arguments) {
            try (Yonder yonder = member().set("storage.backend", "uring").start();
                    StorageFile file = StorageFile.open(yonder, Path.of("/bin/sh"))) {
                for (int i = 0; i < 20; i++) {
                    file.read(0, StorageBuffer.allocate(yonder, MIB / 2), 0, 8);
                }
                member().run(2, Program::rank);
            }
        }

        private static Yonder.Builder member() {
            return Yonder.builder().set("transport.only", "verbs").set("core.timeout", "2m");
        }

        private static void rank(Yonder yonder) {
            yonder.world().barrier();
            System.out.println(
                    "by " + yonder.world().transportTo(1 - yonder.world().rank()));
            try {
                Window.allocate(yonder.world(), 256 * MIB).close();
            } catch (YonderException e) {
                System.out.println(e.code() + " " + e.getMessage());
            }
        }
    }

    @Test
    void shouldUseRdmaBesideStorageBuffersAndRefuseAWindowPastTheGroupsLimit() {
        String guest = Checkout.root().resolve("itests/verbs/soft-roce").toString();
        List<String> line = new ArrayList<>(List.of(guest, "sh", "-ec", SET_LIMITS, "sh"));
        line.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        line.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        line.addAll(VerbsTest.GUEST_OPTIONS);
        line.addAll(List.of("-cp", System.getProperty("java.class.path"), Program.class.getName()));
        try (Sandbox sandbox = new Sandbox()) {
            Command.Result check =
                    sandbox.startProgram(Map.of(), List.of(guest, "--check")).awaitExit();
            assumeTrue(
                    check.exitCode() == 0,
                    "needs the Soft-RoCE guest; " + check.err().strip());

            Command.Result result = sandbox.startProgram(Map.of(), line)
                    .awaitExit(Duration.ofMinutes(10))
                    .succeeded();

            assertThat(result.out().lines())
                    .hasSize(4)
                    .filteredOn(text -> !text.equals("by verbs"))
                    .hasSize(2)
                    .allSatisfy(text -> assertThat(text)
                            .startsWith("NO_RESOURCES")
                            .contains("limit of 536870912 bytes (memory.max of /run/groups/job)"));
        }
    }
}
