package dev.yonder.itests.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.control.discovery.RootClient;
import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import dev.yonder.settings.Encryption;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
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
                    .contains("\npeers 4 4\n", "\nyonderThreads 4 4\n");
        }
    }

    @Test
    void shouldLetManyMoreRanksMeetThanTheRootKeepsWaiting() throws Exception {
        int size = 4 * Rendezvous.MAX_WAITING;
        JobKey key = JobKey.random();
        List<String> entries =
                IntStream.range(0, size).mapToObj(rank -> "entry-" + rank).toList();
        try (ExecutorService ranks = Executors.newVirtualThreadPerTaskExecutor();
                Rendezvous root = new Rendezvous(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                        key,
                        Encryption.REMOTE,
                        size,
                        Await.DEADLINE)) {
            RootClient client = new RootClient(root.address(), key, Encryption.REMOTE);
            IntFunction<Future<List<String>>> join = rank -> ranks.submit(() -> join(client, rank, entries));
            List<Future<List<String>>> early =
                    IntStream.range(1, size).mapToObj(join).toList();

            Await.until("all but one have come", () -> root.missing().equals("ranks [0]"));
            Await.until("the root has sent most of them away", () -> rootThreads() < 2 * Rendezvous.MAX_WAITING);
            assertThat(client.join(1, size, "twin", "", Await.DEADLINE)).isEqualTo(new RootClient.Taken("entry-1"));

            assertThat(join.apply(0).get()).isEqualTo(entries);
            for (Future<List<String>> roster : early) {
                assertThat(roster.get()).isEqualTo(entries);
            }
        }
    }

    /** Calls until the job has started, with a pause after each call that the root has sent away. */
    private static List<String> join(RootClient root, int rank, List<String> entries) throws IOException {
        while (true) {
            RootClient.Answer answer = root.join(rank, entries.size(), entries.get(rank), "", Await.DEADLINE);
            if (answer instanceof RootClient.Started(List<String> all)) {
                return all;
            } else if (answer.equals(new RootClient.Waiting(false))) {
                LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
            }
        }
    }

    private static long rootThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("yonder-control-connection"))
                .count();
    }
}
