package dev.yonder.itests.cluster;

import static dev.yonder.itests.cluster.Programs.join;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs of {@link ShrinkLoop} whose hosts lose each other. A job is named by its ranks' hosts. */
class PartitionTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(Long.getLong("yonder.test.silence", 3) * 2);

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @AutoClose
    private Hosts hosts;

    private List<Command> processes = List.of();

    @BeforeEach
    void makeHosts() {
        hosts = new Hosts();
    }

    private void start(String quorum, String... jobs) {
        List<String> line = join(
                List.of("exec", "--set", "core.timeout=" + TIMEOUT.toSeconds() + "s"),
                sandbox.program(ShrinkLoop.class));
        processes = IntStream.range(0, Hosts.COUNT)
                .mapToObj(host ->
                        hosts.yonder(sandbox, host, Map.of(), join(line, List.of("" + host, quorum), List.of(jobs))))
                .toList();
        processes.forEach(process -> process.awaitLine(ShrinkLoop.RUNNING::equals));
    }

    private List<String> outcomesOn(int... chosen) {
        return IntStream.of(chosen)
                .mapToObj(host -> processes.get(host).awaitExit().succeeded().out())
                .flatMap(String::lines)
                .filter(line -> !line.equals(ShrinkLoop.RUNNING))
                .toList();
    }

    private ProcessHandle jvmOn(int host) {
        return processes.get(host).family().stream()
                .filter(process -> process.info().command().orElse("").endsWith("/java"))
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @CsvSource({"drop,majority", "reject,majority", "reject with tcp reset,strict"})
    void shouldLetOnlyTheSideWithAQuorumGoOn(String verdict, String quorum) {
        start(quorum, "10", "0022", "11000", "012");

        // A refusal acts at once, so all hosts are silent before the first refuses.
        hosts.filter("meta l4proto tcp drop");
        hosts.filterFirst("meta l4proto tcp " + verdict);
        hosts.filterFirst("tcp flags rst accept");

        assertThat(outcomesOn(0, 1, 2))
                .containsExactlyInAnyOrder(
                        "10 0 goes on with [0]",
                        "10 1 is out, and saw [] fail",
                        "0022 0 goes on with [0, 1]",
                        "0022 1 goes on with [0, 1]",
                        "0022 2 is out, and saw [] fail",
                        "0022 3 is out, and saw [] fail",
                        "11000 0 is out, and saw [] fail",
                        "11000 1 is out, and saw [] fail",
                        "11000 2 goes on with [2, 3, 4]",
                        "11000 3 goes on with [2, 3, 4]",
                        "11000 4 goes on with [2, 3, 4]",
                        "012 0 is out, and saw [] fail",
                        "012 1 is out, and saw [] fail",
                        "012 2 is out, and saw [] fail");
    }

    @Test
    void shouldWakeToNoQuorumWhenTheOthersHaveFinished() {
        start("majority", "012", "10");
        ProcessHandle stopped = jvmOn(0);
        long startNs = System.nanoTime();

        Processes.freeze(stopped);
        assertThat(outcomesOn(1, 2))
                .containsExactlyInAnyOrder(
                        "012 1 goes on with [1, 2]", "012 2 goes on with [1, 2]", "10 0 goes on with [0]");
        assertThat(Await.within(
                        TIMEOUT.multipliedBy(3).minusNanos(System.nanoTime() - startNs),
                        () -> Processes.hasEnded(stopped)))
                .isFalse();
        Processes.thaw(stopped);

        assertThat(outcomesOn(0))
                .containsExactlyInAnyOrder("012 0 is out, and saw [] fail", "10 1 is out, and saw [] fail");
    }

    /** The last host has process numbers of its own, so only the network shows these ends. */
    @Test
    void shouldOutliveCrashesWithNoQuorum() {
        start("majority", "20", "220");

        jvmOn(2).destroyForcibly();

        assertThat(outcomesOn(0)).containsExactlyInAnyOrder("20 1 goes on with [1]", "220 2 goes on with [2]");
        assertThat(processes.get(0).err())
                .contains("rank 0 failed: it has stopped")
                .doesNotContain("silent");
    }
}
