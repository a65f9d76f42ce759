package dev.yonder.itests.cluster;

import static dev.yonder.itests.cluster.Programs.join;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Ranks that get their place from the environment, as under Kubernetes. */
class EnvironmentTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldCountWordsOnThreeHostsOverIpv6() throws IOException {
        try (Hosts hosts = new Hosts()) {
            List<String> exec = join(List.of("exec"), Programs.wordCount(sandbox));
            List<Command> ranks = new ArrayList<>();
            // The root comes last.
            for (int rank = 5; rank >= 0; rank--) {
                ranks.add(hosts.yonder(sandbox, rank / 2, Programs.place(sandbox, rank, 6, "[fd77::1]:7000"), exec));
            }

            assertThat(ranks.stream()
                            .map(rank -> rank.awaitExit().succeeded().out())
                            .collect(Collectors.joining()))
                    .isEqualTo(Programs.COUNTS);
        }
    }

    static final class Joiner {
        /** Tries each argument's settings in turn. */
        static void main(String[] tries) {
            for (String settings : tries) {
                Yonder.Builder builder = Yonder.builder();
                Stream.of(settings.split(" ", -1))
                        .map(pair -> pair.split("=", 2))
                        .forEach(pair -> builder.set(pair[0], pair[1]));
                try (Yonder _ = builder.join()) {
                    IO.println("joined");
                } catch (YonderException e) {
                    IO.println(e.code() + " " + e.getMessage());
                }
            }
        }
    }

    /** A rank's own listeners ask for any free port, and may do so before rank 0 listens at the root. */
    @Test
    void shouldKeepATestJobsRootPortFromListenersThatTakeAnyPort() throws IOException {
        String root = sandbox.rankEnvironments(2).getFirst().get("YONDER_ROOT");

        // Linux draws from some 7,000 ports.
        for (int draw = 0; draw < 50_000; draw++) {
            try (ServerSocket any = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                assertThat(root).doesNotEndWith(":" + any.getLocalPort());
            }
        }
    }

    @Test
    void shouldBlameNoPeerWhenTheRootPortIsTaken() throws IOException {
        try (ServerSocket other = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String root = "127.0.0.1:" + other.getLocalPort();
            Command joiner = sandbox.start(
                    Programs.place(sandbox, 0, 2, root),
                    join(List.of("exec"), sandbox.program(Joiner.class), List.of("job.joinTimeout=1s")));

            assertThat(joiner.awaitExit().succeeded().out())
                    .startsWith("NO_RESOURCES ")
                    .contains("rank 0 cannot listen at", root, "job.root", "ip_local_port_range");
        }
    }

    @Test
    void shouldSayWhyARankCannotJoin() throws IOException {
        try (Hosts hosts = new Hosts()) {
            List<String> tries = List.of(
                    "job.interface=ib0",
                    "job.interface=10.0.0.0/33",
                    "job.root=fd77::1:7000",
                    "job.root=[fe80::1]:7000",
                    "job.root=10.79.0.1:7000",
                    "job.root=10.77.0.2:7000",
                    "job.root=10.77.0.2:7000 job.interface=eth0 job.joinTimeout=1s",
                    "job.root=127.0.1.1:7000 job.interface=eth1 job.joinTimeout=1s",
                    "job.rank=1 job.joinTimeout=200ms",
                    "job.bootstrap=pmix");
            Command joiner = hosts.yonder(
                    sandbox,
                    0,
                    Programs.place(sandbox, 0, 3, "10.77.0.1:7000"),
                    join(List.of("exec"), sandbox.program(Joiner.class), tries));

            assertThat(joiner.awaitExit().succeeded().out().lines())
                    .satisfiesExactly(
                            line -> assertThat(line)
                                    .contains("INVALID_ARGUMENT", "'ib0'", "eth0 10.77.0.1/24", "eth1 10.78.0.1/24"),
                            line -> assertThat(line).contains("INVALID_ARGUMENT", "names or subnets"),
                            line -> assertThat(line).contains("INVALID_ARGUMENT", "in brackets"),
                            line -> assertThat(line).contains("INVALID_ARGUMENT", "link-local"),
                            line -> assertThat(line).contains("no route to", "10.79.0.1"),
                            line -> assertThat(line).contains("rank 0 cannot listen at", "10.77.0.2"),
                            line -> assertThat(line).contains("TIMEOUT", "10.77.0.1:7000", "ranks [1, 2] are missing"),
                            line -> assertThat(line).contains("TIMEOUT", "10.78.0.1:7000"),
                            line -> assertThat(line).contains("TIMEOUT", "nothing answered"),
                            line -> assertThat(line).contains("PMIX_NAMESPACE is not set"));
        }
    }
}
