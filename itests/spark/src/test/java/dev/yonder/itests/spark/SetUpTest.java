package dev.yonder.itests.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.spark.YonderSpark;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What works without the usual settings, and what is said of wrong ones. */
final class SetUpTest {
    private static List<Long> countRanks(Cluster cluster, int ranks) {
        return YonderSpark.run(
                cluster.range(ranks, ranks), (yonder, _) -> yonder.world().allreduce(1, ReduceOp.SUM));
    }

    @Test
    @Tag("smoke")
    void shouldRunAStageAndAShuffleOnALocalMaster() {
        try (Cluster cluster = new Cluster(0, 3, Cluster.SHUFFLE)) {
            assertThat(countRanks(cluster, 3)).containsExactly(3L, 3L, 3L);
            assertThat(cluster.range(100, 4).map(i -> i % 7).distinct().count()).isEqualTo(7);
            assertThatThrownBy(() -> countRanks(cluster, 4)).hasMessageContainingAll("4 partitions", "has 3;");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            spark.yonder.core.timeout | soon | core.timeout is 'soon'
            spark.yonder.core.timout | 5s | core.timeout
            spark.yonder.job.rank | 1 | spark.yonder.job.rank cannot be set
            spark.yonder.core.encrypt | none | spark.yonder.core.encrypt is 'none', but Spark's settings ask for network encryption
            """)
    void shouldNameABadSetting(String key, String value, String message) {
        try (Cluster cluster = new Cluster(
                0, 2, Map.of(key, value, "spark.authenticate", "true", "spark.network.crypto.enabled", "true"))) {
            assertThatThrownBy(() -> countRanks(cluster, 2)).hasMessageContaining(message);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            spark.plugins | "" | needs dev.yonder.spark.YonderPlugin in spark.plugins
            spark.shuffle.useOldFetchProtocol | true | cannot work with spark.shuffle.useOldFetchProtocol
            spark.yonder.shuffle.enabled | yes | spark.yonder.shuffle.enabled is 'yes', but must be true or false
            """)
    void shouldRefuseAShuffleThatCannotWork(String key, String value, String message) {
        assertThatThrownBy(() -> new Cluster(0, 1, Cluster.SHUFFLE, Map.of(key, value)).close())
                .hasStackTraceContaining(message);
    }

    @Test
    void shouldFailTheFirstShuffleWithTheReasonWhyAMemberCannotStart() {
        try (Cluster cluster = new Cluster(1, 1, Cluster.SHUFFLE, Map.of("spark.yonder.transport.only", "udp"))) {
            assertThatThrownBy(() -> cluster.range(4, 2).distinct().count())
                    .hasMessageContainingAll("Yonder's shuffle cannot start", "'udp'");
            assertThat(cluster.withStockReader(
                            () -> cluster.range(4, 2).distinct().count()))
                    .isEqualTo(4);
        }
    }

    /** The test holds one of the two ports, so at most one executor's member can listen. */
    @Test
    void shouldShuffleBesideAnExecutorWhoseMemberCouldNotStart() throws IOException {
        try (ServerSocket held = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String ports = held.getLocalPort() + "-" + (held.getLocalPort() + 1);
            try (Cluster cluster = new Cluster(
                    2,
                    1,
                    Cluster.SHUFFLE,
                    Map.of("spark.yonder.core.ports", ports, "spark.yonder.transport.only", "shm"))) {
                assertThat(cluster.range(1000, 40).map(i -> i % 100).distinct().count())
                        .isEqualTo(100);
                assertThat(cluster.metric("fetchedBlocks")).isZero();
            }
            assertThat(Files.readString(SparkHome.LOG, ISO_8859_1))
                    .contains("uses Spark's own shuffle client", "core.ports (" + ports + ") is free");
        }
    }

    @Test
    void shouldRefuseAStageUnderDynamicAllocation() {
        try (Cluster cluster = new Cluster(
                0, 2, Map.of("spark.dynamicAllocation.enabled", "true", "spark.dynamicAllocation.testing", "true"))) {
            assertThatThrownBy(() -> countRanks(cluster, 2))
                    .isInstanceOf(YonderException.class)
                    .hasMessageContaining("spark.dynamicAllocation.enabled");
        }
    }

    @Test
    void shouldNameTheFlagThatExecutorsLackWithoutThePlugin() {
        try (Cluster cluster = new Cluster(1, 1)) {
            assertThatThrownBy(() -> countRanks(cluster, 1))
                    .hasMessageContainingAll(
                            "spark.plugins=",
                            "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED to spark.executor.extraJavaOptions");
        }
    }
}
