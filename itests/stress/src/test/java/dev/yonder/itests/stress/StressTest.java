package dev.yonder.itests.stress;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openjdk.jcstress.infra.Status;
import org.openjdk.jcstress.infra.collectors.DiskReadCollector;
import org.openjdk.jcstress.infra.collectors.InProcessCollector;
import org.openjdk.jcstress.infra.collectors.TestResult;
import org.openjdk.jcstress.infra.runners.TestList;

/**
 * Runs this module's jcstress tests. {@code -Dyonder.stress.mode=long} runs each for longer, under every compiler and
 * mix of compilers, and {@code -Dyonder.stress.tests=REGEX} chooses some. The log and report are in {@code target/jcstress}.
 */
class StressTest {
    /** Few states at a time, since some hold an arena or a descriptor. */
    static final int STRIDE_SIZE = 16;

    static final int STRIDE_COUNT = 4;

    private static final Path OUTPUT = Path.of(System.getProperty("yonder.stress.output"));
    private static final String CHOSEN = System.getProperty("yonder.stress.tests", ".*");

    private record Length(String options, Duration deadline) {
        static Length chosen() {
            String mode = System.getProperty("yonder.stress.mode", "short");
            return switch (mode) {
                // Naming a JVM option makes it the only configuration.
                case "short" ->
                    new Length("-iters 1 -time 700 -sc false -jvmArgs -XX:+TieredCompilation", Duration.ofMinutes(10));
                case "long" -> new Length("-iters 5 -time 1000", Duration.ofHours(12));
                default ->
                    throw new IllegalArgumentException(
                            "yonder.stress.mode is '" + mode + "', but must be short or long");
            };
        }
    }

    @Test
    void shouldSeeOnlyAcceptableOutcomes(@TempDir Path scratch) throws Exception {
        List<String> tests = TestList.tests().stream()
                .filter(Pattern.compile(CHOSEN).asPredicate())
                .toList();
        assertThat(tests).as("the tests that match " + CHOSEN).isNotEmpty();

        int status = runJcstress(Length.chosen(), scratch);

        Collection<TestResult> results = readResults(scratch);
        String log = "; see " + OUTPUT.resolve("log.txt");
        assertThat(results.stream().filter(result -> !isSound(result)).map(StressTest::describe))
                .as("the runs that failed" + log)
                .isEmpty();
        assertThat(results.stream().map(TestResult::getName).distinct())
                .as("the tests that ran; jcstress leaves them out on a single CPU" + log)
                .containsExactlyInAnyOrderElementsOf(tests);
        assertThat(status).as("jcstress's exit status" + log).isZero();
    }

    private static int runJcstress(Length length, Path scratch) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                "org.openjdk.jcstress.Main",
                "-t",
                CHOSEN,
                "-r",
                OUTPUT.toString(),
                "-jvmArgsPrepend",
                System.getProperty("yonder.jvmFlags")));
        // No pinning, since the ranks' progress threads need a core too.
        String options = "-v -f 1 -fsm 1 -af NONE -pth false -strideSize %d -strideCount %d %s"
                .formatted(STRIDE_SIZE, STRIDE_COUNT, length.options);
        command.addAll(List.of(options.split(" ")));
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(scratch.toFile())
                .redirectErrorStream(true)
                .redirectOutput(
                        Files.createDirectories(OUTPUT).resolve("log.txt").toFile());
        builder.environment().put("YONDER_RUNTIME_DIR", scratch.resolve("ranks").toString());
        Process jcstress = builder.start();
        try {
            assertThat(jcstress.waitFor(length.deadline))
                    .as("jcstress ended within " + length.deadline)
                    .isTrue();
            return jcstress.exitValue();
        } finally {
            List<ProcessHandle> forks = jcstress.descendants().toList();
            jcstress.destroyForcibly();
            forks.forEach(ProcessHandle::destroyForcibly);
        }
    }

    private static Collection<TestResult> readResults(Path scratch) throws IOException, ClassNotFoundException {
        InProcessCollector results = new InProcessCollector();
        try (var files = Files.newDirectoryStream(scratch, "jcstress-results-*")) {
            for (Path file : files) {
                DiskReadCollector reader = new DiskReadCollector(file.toString(), results);
                try {
                    reader.dump();
                } finally {
                    reader.close();
                }
            }
        }
        return results.getTestResults();
    }

    /** Stricter than jcstress, which passes a test that it skipped or that took no sample. */
    private static boolean isSound(TestResult result) {
        return result.status() == Status.NORMAL && result.getTotalCount() > 0 && result.grading().isPassed;
    }

    private static String describe(TestResult result) {
        return "%s: %s, %d samples %s %s"
                .formatted(
                        result.getName(),
                        result.status(),
                        result.getTotalCount(),
                        result.grading().failureMessages,
                        result.getMessages());
    }
}
