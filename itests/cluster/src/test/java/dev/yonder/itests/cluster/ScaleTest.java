package dev.yonder.itests.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import dev.yonder.settings.Encryption;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ScaleTest {
    /** A rank has three partners in the rounds of collectives, and one of its two neighbours in the ring is another. */
    @Test
    void shouldConnectOnlyToThePeersInUse() {
        try (Sandbox sandbox = new Sandbox()) {
            String footprint =
                    Checkout.root().resolve("itests/cluster/Footprint.java").toString();

            assertThat(sandbox.yonder("run", "-n", "8", footprint).succeeded().out())
                    .contains("\npeers 4 4\n", "\nyonderThreads 3 ");
        }
    }

    @Test
    void shouldLetManyMoreRanksMeetThanTheRootKeepsWaiting() throws Exception {
        int size = 4 * Rendezvous.MAX_WAITING;
        JobKey key = JobKey.random();
        List<String> entries =
                IntStream.range(0, size).mapToObj(rank -> "entry " + rank).toList();
        try (ExecutorService ranks = Executors.newVirtualThreadPerTaskExecutor();
                Rendezvous root = new Rendezvous(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                        key,
                        Encryption.REMOTE,
                        size,
                        Await.DEADLINE)) {
            IntFunction<Future<List<String>>> join = rank -> ranks.submit(() -> Rendezvous.join(
                    root.address(), key, Encryption.REMOTE, rank, size, entries.get(rank), Await.DEADLINE));
            List<Future<List<String>>> early =
                    IntStream.range(1, size).mapToObj(join).toList();

            Await.until("all but one have come", () -> root.missing().equals("ranks [0]"));
            Await.until("the root has sent most of them away", () -> rootThreads() < 2 * Rendezvous.MAX_WAITING);
            assertThatThrownBy(() ->
                            Rendezvous.join(root.address(), key, Encryption.REMOTE, 1, size, "a twin", Await.DEADLINE))
                    .hasMessageContaining("rank 1 has joined this job already");

            assertThat(join.apply(0).get()).isEqualTo(entries);
            for (Future<List<String>> roster : early) {
                assertThat(roster.get()).isEqualTo(entries);
            }
        }
    }

    private static long rootThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("yonder-control-connection"))
                .count();
    }
}
