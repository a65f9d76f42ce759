package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.osgi.framework.ServiceRegistration;

/** Jobs on the real transport, over a double of an adapter that has the habits of several real ones at once. */
class VerbsDoubleTest extends RdmaJobContract {
    private static final String ADAPTER = "odd0";

    private final Map<Integer, Transport> transports = new ConcurrentHashMap<>();
    private final Map<Integer, ServiceRegistration<Transport>> running = new ConcurrentHashMap<>();
    private VerbsDouble verbs;

    @BeforeAll
    void addAdapter(@TempDir Path root) throws IOException {
        verbs = new VerbsDouble(root);
        verbs.add(
                ADAPTER,
                Map.of(
                        "pkeys", 0x7fff_0000_8012_0000L,
                        "no_solicited", 1,
                        "max_reads", 128,
                        "max_message", 1 << 20,
                        "relaxed_only", 1,
                        "max_inline", 32));
    }

    @AfterEach
    void checkAdapter() {
        assertThat(verbs.count("abuses")).as("see the standard error").isZero();
    }

    @Override
    void start(int rank) {
        if (!running.containsKey(rank)) {
            running.put(rank, job.context(rank).registerService(Transport.class, transport(rank), null));
        }
    }

    @Override
    void stop(int rank) {
        running.remove(rank).unregister();
    }

    @Override
    Transport transport(int rank) {
        return transports.computeIfAbsent(rank, _ -> verbs.transport(job.bundle(rank, "verbs")));
    }

    @Override
    void removeAdapter() throws IOException {
        verbs.remove(ADAPTER);
        Await.until("every rank has let go of the adapter", () -> verbs.count("descriptors") == 0);
    }

    @Override
    void restoreAdapter() {
        verbs.add(ADAPTER, Map.of());
    }

    @Override
    List<String> scenarios() {
        return List.of("TransferTest", "PiecesTest", "NotificationTest", "AtomicityTest");
    }

    @Override
    int repeats() {
        return Integer.getInteger("yonder.test.rounds", 6);
    }

    @Test
    void shouldCarryTrafficWhileAQueuePairIsSlowToConnect() throws Exception {
        TransferLoad.during(job, false, load -> {
            stop(0);
            job.awaitRoutes(rank -> rank == 0, "tcp");
            verbs.set(ADAPTER, "slow_resolution", 1);
            try {
                start(0);
                Await.until("queue pairs wait for their peers' addresses", () -> verbs.count("resolving") >= 4);

                load.awaitProgress();

                assertThat(job.row(0, 1, "tcp").current()).isTrue();
            } finally {
                verbs.set(ADAPTER, "slow_resolution", 0);
            }
            job.awaitRoutes(_ -> true, "verbs");
        });
    }

    @Test
    void shouldConnectAtThePortsNewAddress() {
        try (Tap origin = tap(0);
                Open open = allocated(8)) {
            putAndGetBack(open.of(0), Bytes.zeros(8), 0);
            long links = job.row(0, 1, "verbs").swaps();

            verbs.set(ADAPTER, "lid", 99);
            putAndGetBack(open.of(0), Bytes.zeros(8), 0);

            Await.until(
                    "it is on a new queue pair", () -> job.row(0, 1, "verbs").swaps() > links);
            job.onAll(rank -> rank.barrier());
            Await.until("the rank sleeps", () -> origin.hasSleptFor(Duration.ofMillis(200)));
            assertThat(bytesMovedBy(() -> putAndGetBack(open.of(0), Bytes.zeros(8), 0)))
                    .containsExactly(0L, 8L, 8L);
        }
    }

    @Nested
    class Device extends DeviceContract {
        @Override
        Transport transport() {
            return VerbsDoubleTest.this.transport(0);
        }
    }
}
