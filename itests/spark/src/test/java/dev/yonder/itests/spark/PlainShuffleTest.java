package dev.yonder.itests.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The shuffle on shm, with Spark's default protection, and what it holds. */
final class PlainShuffleTest extends ShuffleContract {
    private static final long IN_FLIGHT_BYTES = 2 << 20;

    @Override
    Map<String, String> settings() {
        return Map.of(
                "spark.reducer.maxSizeInFlight",
                IN_FLIGHT_BYTES + "b",
                "spark.serializer",
                "org.apache.spark.serializer.KryoSerializer");
    }

    @Test
    void shouldFetchNeighbouringPartitionsAsOneBlock() {
        long before = cluster.metric("fetchedBlocks");

        var _ = Workload.SQL_BATCH_FETCH.run(cluster);

        // About 2,000 blocks are remote.
        assertThat(cluster.metric("fetchedBlocks") - before).isBetween(1L, 200L);
    }

    /** Each task has about 5 MB to fetch. */
    @ParameterizedTest
    @ValueSource(ints = {50_000, 300_000})
    void shouldHoldNoMoreThanSparkAllowsInFlight(int blockBytes) {
        JavaPairRDD<Integer, byte[]> shuffled = Shuffles.of(cluster, 10_000_000 / blockBytes, 4, (_, _) -> blockBytes);

        List<Long> peaks = shuffled.mapPartitions(records -> {
                    long peak = 0;
                    for (; records.hasNext(); records.next()) {
                        peak = Math.max(peak, Cluster.ownMetrics().get("bufferedBytes"));
                    }
                    return List.of(peak).iterator();
                })
                .collect();

        // Two tasks share an executor, and each may hold twice the limit, as sizes are rounded up.
        assertThat(peaks).allMatch(peak -> peak <= 2 * 2 * IN_FLIGHT_BYTES).anyMatch(peak -> peak >= blockBytes);
    }

    @Test
    void shouldReleaseTheBlocksOfATaskThatReadsOnlySome() {
        JavaPairRDD<Integer, byte[]> shuffled = Shuffles.of(cluster, 12, 4, (map, _) -> map % 3 == 0 ? 2_000 : 200_000);
        long before = cluster.metric("fetchedBlocks");

        assertThat(shuffled.mapPartitions(
                                records -> List.of(records.next()._1()).iterator())
                        .collect())
                .containsExactly(0, 1, 2, 3);

        Await.until("some fetched blocks", () -> cluster.metric("fetchedBlocks") > before);
        Await.until("the release of all buffers", () -> cluster.metric("bufferedBytes") == 0);
    }

    @Test
    void shouldReleaseAllThatItHoldsOfAShuffle() {
        JavaPairRDD<Integer, byte[]> shuffled = Shuffles.of(cluster, 8, 4, (map, _) -> map % 4 < 2 ? 1_000 : 200_000);
        var _ = Shuffles.checksums(shuffled);
        int id = ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleId();
        assertThat(openFiles()).anyMatch(file -> file.contains("/shuffle_" + id + "_"));
        assertThat(cluster.metric("registeredFiles")).isPositive();

        for (int shuffle = 0; shuffle <= id; shuffle++) {
            cluster.spark.sc().cleaner().get().doCleanupShuffle(shuffle, true);
        }

        Await.until(
                "the release of the files", () -> openFiles().stream().noneMatch(file -> file.contains("/shuffle_")));
        assertThat(cluster.metrics())
                .containsEntry("registeredFiles", 0L)
                .containsEntry("openOutputs", 0L)
                .containsEntry("bufferedBytes", 0L);
    }

    private List<String> openFiles() {
        return cluster.onExecutors(PlainShuffleTest::ownOpenFiles).values().stream()
                .flatMap(List::stream)
                .toList();
    }

    private static List<String> ownOpenFiles() throws IOException {
        List<String> files = new ArrayList<>();
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors.toList()) {
                try {
                    files.add(Files.readSymbolicLink(descriptor).toString());
                } catch (IOException _) {
                    // It has been closed meanwhile.
                }
            }
        }
        return files;
    }
}
