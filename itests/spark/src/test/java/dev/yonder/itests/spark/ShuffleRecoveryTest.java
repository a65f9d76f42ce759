package dev.yonder.itests.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Task;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.jdk.javaapi.CollectionConverters;

/** Results stay the same while transports, executors and files come and go. The tests that do lasting damage run last. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
final class ShuffleRecoveryTest {
    private static final int SLOTS = 4;
    private static final int LAST = Integer.MAX_VALUE;

    private static Cluster cluster;
    private static List<Long> expected;

    @BeforeAll
    static void start() {
        // A task that has read one record then has most of its blocks still to fetch.
        cluster = new Cluster(
                2, 2, Cluster.SHUFFLE, Map.of("spark.reducer.maxSizeInFlight", "1m", "spark.yonder.core.grace", "1s"));
        expected = cluster.withStockReader(() -> Shuffles.checksums(newShuffle()));
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    private static JavaPairRDD<Integer, byte[]> newShuffle() {
        return Shuffles.of(cluster, 24, 6, (map, reducer) -> (map + reducer) % 3 == 0 ? 5_000 : 300_000);
    }

    /** Starts to read a new shuffle, and returns once every slot has a task in the middle of it. */
    private static Task readUpTo(Gate gate) {
        Task reading = Task.start(
                () -> assertThat(Shuffles.checksums(newShuffle(), gate)).isEqualTo(expected));
        gate.awaitArrivals(SLOTS);
        return reading;
    }

    @Test
    void shouldGoOnOverAnotherTransportInMidStage() throws IOException {
        String executor = cluster.processes().keySet().iterator().next();
        long fallbacks = cluster.metric("fallbackBlocks");
        Gate gate = cluster.newGate();
        Task reading = readUpTo(gate);

        cluster.ctl(executor, "stop", "transport-shm");
        gate.open();
        reading.join();

        assertThat(cluster.ctl(executor, "peers")).contains("tcp").doesNotContain("shm");
        assertThat(cluster.metric("fallbackBlocks")).isEqualTo(fallbacks);
        cluster.ctl(executor, "start", "transport-shm");
    }

    @Test
    void shouldLoseNoBlockToSwapsUnderLoad() {
        String executor = cluster.processes().keySet().iterator().next();
        long fallbacks = cluster.metric("fallbackBlocks");
        JavaPairRDD<Integer, byte[]> shuffled = newShuffle();
        assertThat(Shuffles.checksums(shuffled)).isEqualTo(expected);
        AtomicBoolean done = new AtomicBoolean();
        Task reading = Task.start(() -> {
            while (!done.get()) {
                assertThat(Shuffles.checksums(shuffled)).isEqualTo(expected);
            }
        });

        try {
            cluster.ctl(executor, "stop", "transport-shm");
            cluster.ctl(executor, "update", "transport-tcp");
            cluster.ctl(executor, "start", "transport-shm");
        } finally {
            done.set(true);
        }

        reading.join();
        assertThat(cluster.metric("fallbackBlocks")).isEqualTo(fallbacks);
    }

    @ParameterizedTest
    @ValueSource(strings = {"deleted", "cut short", "overwritten"})
    void shouldLetSparkRecomputeAnOutputThatIs(String damage) {
        JavaPairRDD<Integer, byte[]> shuffled = newShuffle();
        assertThat(cluster.withStockReader(() -> Shuffles.checksums(shuffled))).isEqualTo(expected);
        int id = ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleId();
        var _ = cluster.onExecutors(() -> damage(id, damage));
        long attempts = mapAttempts();

        assertThat(Shuffles.checksums(shuffled)).isEqualTo(expected);

        assertThat(mapAttempts()).isGreaterThan(attempts);
        Await.until("the release of all buffers", () -> cluster.metric("bufferedBytes") == 0);
    }

    /** Returns the id of the latest map output. */
    private static long mapAttempts() {
        return cluster
                .onExecutors(() -> dataFiles("shuffle_").stream()
                        .mapToLong(file -> Long.parseLong(file.getName().split("_", -1)[2]))
                        .max()
                        .orElse(0))
                .values()
                .stream()
                .max(Long::compare)
                .orElseThrow();
    }

    private static List<File> dataFiles(String prefix) {
        return CollectionConverters.asJava(
                        SparkEnv.get().blockManager().diskBlockManager().getAllFiles())
                .stream()
                .filter(file ->
                        file.getName().startsWith(prefix) && file.getName().endsWith(".data"))
                .toList();
    }

    private static synchronized int damage(int shuffleId, String how) throws IOException {
        List<File> files = dataFiles("shuffle_" + shuffleId + "_");
        for (File file : files) {
            try (RandomAccessFile data = new RandomAccessFile(file, "rw")) {
                switch (how) {
                    case "deleted" -> file.delete();
                    case "cut short" -> data.setLength(100);
                    default -> data.write(new byte[400_000]);
                }
            }
        }
        return files.size();
    }

    @Test
    @Order(LAST - 1)
    void shouldOutliveAnExecutorThatIsKilledAndFetchFromItsReplacement() throws IOException {
        var victim = cluster.processes().entrySet().iterator().next();
        Gate gate = cluster.newGate();
        Task reading = readUpTo(gate);

        victim.getValue().destroyForcibly();
        Await.until("the executor's end", () -> Processes.hasEnded(victim.getValue()));
        gate.open();
        reading.join();

        assertThat(cluster.processes()).hasSize(2).doesNotContainKey(victim.getKey());
        Map<String, Map<String, Long>> before = cluster.onExecutors(Cluster::ownMetrics);
        assertThat(Shuffles.checksums(newShuffle())).isEqualTo(expected);
        cluster.onExecutors(Cluster::ownMetrics).forEach((executor, after) -> {
            assertThat(after.get("fetchedBlocks"))
                    .isGreaterThan(before.get(executor).get("fetchedBlocks"));
            assertThat(after.get("fallbackBlocks"))
                    .isEqualTo(before.get(executor).get("fallbackBlocks"));
        });
    }

    @Test
    @Order(LAST)
    void shouldLeaveTheBlocksToSparkOnceNoTransportIsLeft() throws IOException {
        String executor = cluster.processes().keySet().iterator().next();
        long fallbacks = cluster.metric("fallbackBlocks");
        Gate gate = cluster.newGate();
        Task reading = readUpTo(gate);

        cluster.ctl(executor, "stop", "--force", "transport-shm");
        cluster.ctl(executor, "stop", "--force", "transport-tcp");
        gate.open();
        reading.join();

        assertThat(cluster.metric("fallbackBlocks")).isGreaterThan(fallbacks);
        Await.until("the release of all buffers", () -> cluster.metric("bufferedBytes") == 0);
    }
}
