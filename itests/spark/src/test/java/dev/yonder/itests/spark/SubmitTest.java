package dev.yonder.itests.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Runs the {@code spark-submit} lines of docs/spark.md. No time is asserted. */
final class SubmitTest {
    /** Spark's jars lack its scripts. This one runs the command that Spark's launcher prints, after a line and with NULs between. */
    private static final String SPARK_SUBMIT = """
            spark-submit() {
              readarray -d '' command < <("$JAVA_HOME/bin/java" -cp "$SPARK_HOME/jars/*" org.apache.spark.launcher.Main org.apache.spark.deploy.SparkSubmit "$@" | tail -n +2)
              "${command[@]}"
            }
            """;

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private static List<String> documentedLines() throws IOException {
        return Pattern.compile("(?m)^spark-submit (.*\\\\\\n)*.*")
                .matcher(Files.readString(Checkout.root().resolve("docs/spark.md")))
                .results()
                .map(MatchResult::group)
                .toList();
    }

    private String run(String script) throws IOException {
        assertThat(SparkHome.APPLICATION_JARS).isNotEmpty();
        Files.createSymbolicLink(
                sandbox.directory().resolve("integrations"), Checkout.root().resolve("integrations"));
        return sandbox.startProgram(
                        Map.of("JAVA_TOOL_OPTIONS", Cluster.QUICK_START), List.of("bash", "-c", SPARK_SUBMIT + script))
                .awaitExit()
                .succeeded()
                .out();
    }

    @Test
    void shouldTrainTheSameModelBothWays() throws IOException {
        assertThat(run(documentedLines().getFirst()))
                .contains("allreduce ", "treeAggregate ")
                .containsPattern("the models differ by (0.0e\\+00|...e-1\\d), and are right for 9\\d{3} of 10000 rows");
    }

    /** Each executor has more map outputs than it may keep open. */
    @Test
    void shouldRunTheBenchmarkWithFewDescriptors() throws IOException {
        String line = documentedLines().stream()
                .filter(text -> text.contains("ShuffleBenchmark"))
                .findFirst()
                .orElseThrow();

        assertThat(run("ulimit -n 640; " + line.replaceFirst("\\.jar( \\d+)+$", ".jar 400 2 1000 1")))
                .containsPattern("netty +0 .*\\nyonder +[1-9]\\d\\d .*\\nhost-local +0 ");
    }
}
