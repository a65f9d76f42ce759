package dev.yonder.control.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Compares the answer with what a JVM then compiles. */
class OptimisingCompilerTest {
    static final class Probe {
        private Probe() {}

        static int hot(int value) {
            return 31 * value;
        }

        public static void main(String[] arguments) {
            int sum = 0;
            for (int i = 0; i < 500_000; i++) {
                sum += hot(i);
            }
            System.err.println("enabled=" + OptimisingCompiler.isEnabled() + " " + sum);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "true, -Xmixed",
        "false, -Xint",
        "false, -XX:TieredStopAtLevel=0",
        "false, -XX:TieredStopAtLevel=1",
        "false, -XX:TieredStopAtLevel=3",
        "true, -XX:TieredStopAtLevel=1 -XX:TieredStopAtLevel=4",
        "true, -XX:TieredStopAtLevel=1 -XX:-TieredCompilation",
        "false, -XX:CompilationMode=quick-only",
        "true, -XX:CompilationMode=high-only",
        "false, -XX:-UseCompiler"
    })
    void shouldAgreeWithTheJvm(boolean optimises, String options) throws IOException {
        check(optimises, "", options.split(" ", -1));
    }

    @Test
    void shouldSeeOptionsThatAreNotOnTheCommandLine(@TempDir Path folder) throws IOException {
        check(false, "-XX:TieredStopAtLevel=2");
        check(true, "-XX:TieredStopAtLevel=2", "-XX:TieredStopAtLevel=4");
        check(false, "", "-XX:Flags=" + Files.writeString(folder.resolve("flags"), "TieredStopAtLevel=2\n"));
    }

    private static void check(boolean optimises, String toolOptions, String... options) throws IOException {
        List<String> line = new ArrayList<>(List.of(Jvm.command(), "-Xbatch", "-XX:+PrintCompilation"));
        line.addAll(List.of(options));
        line.add("--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED");
        line.addAll(List.of("-cp", System.getProperty("java.class.path"), Probe.class.getName()));
        ProcessBuilder builder = new ProcessBuilder(line).redirectErrorStream(true);
        builder.environment().put("JAVA_TOOL_OPTIONS", toolOptions);

        String output = new String(builder.start().getInputStream().readAllBytes(), UTF_8);

        assertThat(output).contains("enabled=" + optimises);
        // Without tiers, the JVM prints no level.
        assertThat(output.lines().anyMatch(text -> text.matches(".*( 4|\\d +b) +\\S+Probe::hot .*")))
                .as(output)
                .isEqualTo(optimises);
    }
}
