package dev.yonder.itests.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Yonder's reader gives what Spark's own gives, under each subclass's settings. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ShuffleContract {
    Cluster cluster;

    abstract Map<String, String> settings();

    @BeforeAll
    void start() {
        cluster = new Cluster(2, 2, Cluster.SHUFFLE, Workload.SETTINGS, settings());
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @EnumSource
    void shouldGiveTheResultsOfTheStockShuffle(Workload workload) {
        Map<String, Long> before = cluster.metrics();
        List<?> expected = cluster.withStockReader(() -> workload.run(cluster));
        assertThat(cluster.metric("fetchedBlocks")).isEqualTo(before.get("fetchedBlocks"));

        List<?> result = workload.run(cluster);

        assertThat(result).isNotEmpty().isEqualTo(expected);
        Map<String, Long> after = cluster.metrics();
        assertThat(after.get("fetchedBlocks")).isGreaterThan(before.get("fetchedBlocks"));
        assertThat(after.get("fallbackBlocks")).isEqualTo(before.get("fallbackBlocks"));
        Await.until("the release of all buffers", () -> cluster.metric("bufferedBytes") == 0);
    }
}
