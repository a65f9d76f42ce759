package dev.yonder.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

/** The counters through JMX, and in Prometheus's format. */
final class ExportTest extends SandboxTest {
    private static final Path PROMTOOL = Checkout.installed("prometheus/usr/bin/promtool");

    private static void addSevenTimes(Rank rank) {
        try (Window window = Window.allocate(rank.communicator(), Long.BYTES);
                Epoch _ = window.lockAll()) {
            for (int i = 0; i < 7; i++) {
                window.fetchAndAdd(rank.next(), 0, 1);
            }
        }
    }

    @Test
    void shouldServeAPageForEachRankThatPromtoolAccepts() throws IOException {
        String address = sandbox.reserveAddress();
        try (Job job = Job.start(2, "--set", "metrics.listen=" + address, "--set", "log.level=info")) {
            job.onAll(ExportTest::addSevenTimes);
            List<String> pages = List.of(page(job, 0), page(job, 1));

            assertThat(job.launcher().err()).contains("http://" + address + "/metrics");
            for (int rank = 0; rank < 2; rank++) {
                assertThat(pages.get(rank))
                        .contains(
                                "yonder_operations_total{model=\"window\",rank=\"" + rank
                                        + "\",yonder_job=\"test\"} 7.0\n",
                                "yonder_queued{model=\"dpu\",rank=\"" + rank + "\",yonder_job=\"test\"} 0.0\n");
            }
            assumeTrue(Files.isExecutable(PROMTOOL), "needs " + PROMTOOL);
            assertThat(promtool(pages.getFirst())).isEqualTo(new Result(0, "", ""));
            assertThat(promtool(pages.getFirst().replace("_total", "")).exitCode())
                    .isNotZero();
        }
    }

    private static String page(Job job, int rank) throws IOException {
        Pattern line = Pattern.compile("rank " + rank + " serves its counters at (\\S+)");
        Await.until("it serves", () -> line.matcher(job.launcher().err()).find());
        String address = line.matcher(job.launcher().err())
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
        try (InputStream in = URI.create(address).toURL().openStream()) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private Result promtool(String page) throws IOException {
        Command check = sandbox.startProgram(Map.of(), List.of("" + PROMTOOL, "check", "metrics"));
        try (OutputStream in = check.process().getOutputStream()) {
            in.write(page.getBytes(UTF_8));
        }
        return check.awaitExit();
    }

    @Test
    void shouldGoOnWhenThePortIsTaken() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Job job = Job.start(1, "--set", "metrics.listen=127.0.0.1:" + taken.getLocalPort())) {
            job.onAll(ExportTest::addSevenTimes);

            Await.until("it says why", () -> job.launcher().err().contains("serves no counters"));
            assertThat(job.launcher().err()).contains("" + taken.getLocalPort());
        }
    }

    static final class Managed {
        static void main() throws Exception {
            ObjectName window = new ObjectName("dev.yonder:type=Model,job=\"managed\",rank=0,name=window");
            ObjectName all = new ObjectName("dev.yonder:*");
            // The first member is older than the MBean server, and the second is younger.
            for (int member = 0; member < 2; member++) {
                try (Yonder yonder = Yonder.builder().set("job.name", "managed").join()) {
                    addSevenTimes(Rank.inJvm(yonder, Path.of(".")));
                    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
                    Await.until(
                            "the MBeans are there",
                            () -> server.queryNames(all, null).size() == 8);
                    IO.println(server.getAttribute(window, "Operations") + " " + server.getAttribute(window, "Bytes"));
                    assertThat(server.getAttribute(
                                            new ObjectName("dev.yonder:type=Member,job=\"managed\",rank=0"), "Counters")
                                    .toString())
                            .contains("operations{model=window}");
                }
                assertThat(ManagementFactory.getPlatformMBeanServer().queryNames(all, null))
                        .isEmpty();
            }
        }
    }

    @Test
    void shouldHaveMbeansWhileTheMemberRuns() {
        assertThat(sandbox.startProgram(Map.of(), java(Managed.class)).awaitExit())
                .isEqualTo(new Result(0, "7 56\n7 56\n", ""));
    }
}
