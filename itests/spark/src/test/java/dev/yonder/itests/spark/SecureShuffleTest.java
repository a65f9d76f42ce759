package dev.yonder.itests.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ReduceOp;
import dev.yonder.harness.Task;
import dev.yonder.spark.YonderSpark;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The shuffle on TCP, with Spark's authentication, network encryption and I/O encryption. */
final class SecureShuffleTest extends ShuffleContract {
    private static final String CIPHER = "TLS_AES_128_GCM_SHA256";

    @Override
    Map<String, String> settings() {
        return Map.of(
                "spark.authenticate", "true",
                "spark.network.crypto.enabled", "true",
                "spark.io.encryption.enabled", "true",
                "spark.authenticate.secret", "the secret of the application",
                "spark.yonder.transport.only", "tcp",
                "spark.ui.enabled", "true",
                "spark.ui.port", "0");
    }

    @Test
    void shouldEncryptEvenOnLoopback() {
        var _ = Workload.JOIN.run(cluster);

        assertThat(cluster.ctl("0", "peers")).containsPattern("tcp +" + CIPHER);
    }

    @Test
    void shouldEncryptAStageAndShowNoKeyInALogOrInTheUi() throws IOException {
        var _ = Workload.JOIN.run(cluster);
        Gate gate = cluster.newGate();
        Task stage = Task.start(() -> YonderSpark.run(cluster.range(2, 2), (yonder, _) -> {
            long sum = yonder.world().allreduce(1, ReduceOp.SUM);
            gate.pass();
            return sum;
        }));
        gate.awaitArrivals(2);
        List<List<String>> members = memberRecords();
        String stageName = members.stream()
                .map(List::getFirst)
                .filter(job -> job.contains("-stage-"))
                .findFirst()
                .orElseThrow();
        String peers =
                cluster.sandbox.yonder("ctl", stageName, "peers").succeeded().out();
        gate.open();
        stage.join();

        assertThat(peers).containsPattern("tcp +" + CIPHER);
        List<String> keys = members.stream().map(List::getLast).distinct().toList();
        assertThat(keys).as("the shuffle's key and the stage's").hasSize(2);
        String log = Files.readString(SparkHome.LOG, ISO_8859_1);
        assertThat(log).contains(stageName);
        String ui = page("/environment/")
                + page("/api/v1/applications/" + cluster.spark.sc().applicationId() + "/environment")
                + page("/jobs/")
                + page("/stages/");
        assertThat(ui).contains("spark.yonder.transport.only", "YonderSpark.java");
        for (String key : keys) {
            assertThat(spellings(key)).noneMatch(log::contains).noneMatch(ui::contains);
        }
    }

    /** Returns the lines of each running member's record, which start with its job and end with its key. */
    private List<List<String>> memberRecords() throws IOException {
        List<List<String>> records = new ArrayList<>();
        try (Stream<Path> files = Files.list(cluster.sandbox.runtimeDirectory())) {
            for (Path file :
                    files.filter(file -> file.toString().endsWith(".rank")).toList()) {
                records.add(Files.readAllLines(file));
            }
        }
        return records;
    }

    private static List<String> spellings(String hex) {
        byte[] key = HexFormat.of().parseHex(hex);
        return List.of(
                hex,
                HexFormat.of().withUpperCase().formatHex(key),
                Base64.getEncoder().withoutPadding().encodeToString(key),
                Arrays.toString(key),
                new String(key, ISO_8859_1));
    }

    private String page(String path) throws IOException {
        try (InputStream page =
                URI.create(cluster.spark.sc().uiWebUrl().get() + path).toURL().openStream()) {
            return new String(page.readAllBytes(), ISO_8859_1);
        }
    }
}
