package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.control.Tls;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Sandbox;
import dev.yonder.spi.transport.Transport;
import dev.yonder.window.Window;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Encryption and RDMA, on the double. */
class EncryptedRdmaTest extends EncryptedRdmaContract {
    private final SimulatedRdma fabric = new SimulatedRdma();

    @Override
    void start(LocalRanks job, int rank) {
        job.context(rank).registerService(Transport.class, fabric, null);
    }

    /** Prints, for each value of {@code core.encrypt}, the ciphers of a TCP link and an RDMA link, and whether RDMA writes. */
    static final class OffLoopback {
        static void main(String[] values) {
            for (String encrypt : values) {
                try (LocalRanks job = new LocalRanks(Map.of("core.encrypt", encrypt, "job.interface", "eth0"))) {
                    job.awaitRoutes(_ -> true, "tcp");
                    String onTcp = job.monitor(0).peers().get(1).cipher();
                    EncryptedRdmaTest test = new EncryptedRdmaTest();
                    LocalRanks.everyone().forEach(rank -> test.start(job, rank));
                    job.awaitRoutes(_ -> true, "verbs");
                    job.onAll(rank -> {
                        try (Window window = Window.allocate(rank.communicator(), 1 << 20)) {
                            window.fence();
                            window.put(Bytes.zeros(1 << 20), rank.next(), 0);
                            window.fence();
                        }
                    });
                    String onRdma = job.monitor(0).peers().get(1).cipher();
                    IO.println(onTcp + "," + onRdma + ","
                            + (job.row(0, 1, "verbs:write").bytes() > 0));
                }
            }
        }
    }

    @Test
    void shouldUseRdmaOffLoopbackOnlyIfTheFabricIsTrusted() {
        try (Sandbox sandbox = new Sandbox()) {
            assumeTrue(
                    sandbox.startProgram(Map.of(), List.of("sh", "-c", "unshare --net ip link set lo up"))
                                    .awaitExit()
                                    .exitCode()
                            == 0,
                    "needs iproute2 and the right to make namespaces");
            String network = "ip link set lo up; ip link add eth0 up type veth peer name other; ip link set other up;"
                    + " ip address add 10.77.0.1/24 dev eth0; until ip -brief link show eth0 | grep -q ' UP '; do :; done; exec \"$@\"";
            List<String> line = new ArrayList<>(List.of("unshare", "--net", "sh", "-ec", network, "sh"));
            line.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
            line.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
            line.addAll(List.of(
                    "-cp",
                    System.getProperty("java.class.path"),
                    OffLoopback.class.getName(),
                    "remote",
                    "except-rdma"));

            assertThat(sandbox.startProgram(Map.of(), line)
                            .awaitExit()
                            .succeeded()
                            .out()
                            .lines())
                    .containsExactly(Tls.CIPHER + "," + Tls.CIPHER + ",false", Tls.CIPHER + ",,true");
        }
    }
}
