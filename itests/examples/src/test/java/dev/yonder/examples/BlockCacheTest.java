package dev.yonder.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A client ends at the first wrong block, so one that still reports has read only right ones. */
class BlockCacheTest {
    private static final int BLOCKS = 4096;
    private static final Pattern REPORT =
            Pattern.compile("(\\d+) hits, (\\d+) misses, (\\d+) absent; server (\\S+) over (\\w+)\n");

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private record Report(long hits, long misses, long absent, String server, String transport) {}

    @Test
    void shouldGoOnThroughSwapsAndKills() {
        sandbox.yonder("key", "pool.key").succeeded();
        Command server = start("cache", "serve", "cache.handle");
        String first = idOf(server);
        Command client = start("client", "client", "cache.handle");
        Command victim = start("victim", "client", "cache.handle");
        awaitService(victim, first, "shm");
        // With more misses than blocks, some block was evicted and loaded again.
        awaitReport(client, 0, report -> report.misses > BLOCKS && report.absent > 0);

        sandbox.yonder("ctl", "cache", "stop", "transport-shm").succeeded();
        awaitService(client, first, "tcp");
        sandbox.yonder("ctl", "cache", "start", "transport-shm").succeeded();
        awaitService(client, first, "shm");

        assertThat(victim.process().isAlive()).as(victim.err()).isTrue();
        victim.close();
        awaitService(client, first, "shm");

        server.close();
        String second = idOf(start("cache", "serve", "cache.handle"));
        Command latecomer = start("latecomer", "client", "cache.handle", "1");
        assertThat(second).isNotEqualTo(first);
        awaitService(client, second, "shm");
        assertThat(latecomer.awaitExit().succeeded().out()).contains("server " + second);
    }

    private Command start(String job, String... arguments) {
        List<String> line =
                new ArrayList<>(List.of("exec", "--job", job, Checkout.root() + "/examples/BlockCache.java"));
        line.addAll(List.of(arguments));
        return sandbox.start(Map.of("YONDER_KEY_FILE", "pool.key"), line);
    }

    private static String idOf(Command server) {
        return server.awaitLine(line -> line.startsWith("serving as ")).substring("serving as ".length());
    }

    /** Waits for two new reports that name the server and the transport, with hits and misses between them. */
    private static void awaitService(Command client, String server, String transport) {
        Predicate<Report> isServed = report -> report.server.equals(server) && report.transport.equals(transport);
        Report before = awaitReport(client, reportsOf(client).size(), isServed);
        awaitReport(client, 0, isServed.and(report -> report.hits > before.hits && report.misses > before.misses));
    }

    private static Report awaitReport(Command client, int skipped, Predicate<Report> wanted) {
        client.awaitWhileRunning(
                "the client reports",
                () -> reportsOf(client).stream().skip(skipped).anyMatch(wanted));
        return reportsOf(client).stream()
                .skip(skipped)
                .filter(wanted)
                .findFirst()
                .orElseThrow();
    }

    private static List<Report> reportsOf(Command client) {
        return REPORT.matcher(client.out())
                .results()
                .map(line -> new Report(
                        Long.parseLong(line.group(1)),
                        Long.parseLong(line.group(2)),
                        Long.parseLong(line.group(3)),
                        line.group(4),
                        line.group(5)))
                .toList();
    }
}
