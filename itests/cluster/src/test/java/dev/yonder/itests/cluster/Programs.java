package dev.yonder.itests.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.JobKey;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The programs that the launchers run, and their input. */
final class Programs {
    static final String YONDER = Checkout.root().resolve("yonder").toString();
    static final Path WORD_COUNT = Checkout.root().resolve("examples/WordCount.java");

    /** Word N is there N times. */
    private static final int DISTINCT_WORDS = 300;

    static final String COUNTS = IntStream.iterate(DISTINCT_WORDS, n -> n > 0, n -> n - 1)
            .mapToObj(n -> n + " word" + n + "\n")
            .collect(Collectors.joining());

    private Programs() {}

    /** Writes a text whose counts are {@link #COUNTS}, and returns the word count's arguments. */
    static List<String> words(Sandbox sandbox) throws IOException {
        Path file = Files.writeString(
                sandbox.directory().resolve("words"),
                IntStream.rangeClosed(1, DISTINCT_WORDS)
                        .flatMap(first -> IntStream.rangeClosed(first, DISTINCT_WORDS))
                        .mapToObj(n -> "word" + n)
                        .collect(Collectors.joining(" ")));
        return List.of("--top", "0", file.toString());
    }

    /** Returns the last arguments of {@code exec} for the demo's program, compiled once and not by each rank. */
    static List<String> wordCount(Sandbox sandbox) throws IOException {
        Path classes = sandbox.directory().resolve("classes");
        String jar = sandbox.directory().resolve("WordCount.jar").toString();
        String api = Checkout.root()
                .resolve("launcher/target/dist/yonder/lib/yonder-api.jar")
                .toString();
        tool("javac", "-nowarn", "-cp", api, "-d", classes.toString(), WORD_COUNT.toString());
        tool("jar", "-cfe", jar, "WordCount", "-C", classes.toString(), ".");
        return join(List.of(jar), words(sandbox));
    }

    private static void tool(String name, String... arguments) {
        assertThat(java.util.spi.ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    /** Returns the variables of a rank that joins by environment. */
    static Map<String, String> place(Sandbox sandbox, int rank, int size, String root) throws IOException {
        Path key = sandbox.directory().resolve("job.key");
        if (!Files.exists(key)) {
            JobKey.random().write(key);
        }
        return Map.of(
                "YONDER_RANK",
                "" + rank,
                "YONDER_SIZE",
                "" + size,
                "YONDER_ROOT",
                root,
                "YONDER_KEY_FILE",
                key.toString());
    }

    /** Returns one command that runs these side by side. It fails if any does. */
    static List<String> sideBySide(List<List<String>> commands) {
        String script = commands.stream()
                .map(command -> quoted(command) + " & all=\"$all $!\"\n")
                .collect(Collectors.joining());
        return List.of(
                "sh",
                "-c",
                "all=; failed=0\n" + script + "for one in $all; do wait $one || failed=1; done; exit $failed");
    }

    static String quoted(List<String> words) {
        return words.stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }

    static List<String> env(Map<String, String> variables) {
        return join(
                List.of("env"),
                variables.entrySet().stream().map(Object::toString).toList());
    }

    @SafeVarargs
    static List<String> join(List<String>... parts) {
        List<String> all = new ArrayList<>();
        for (List<String> part : parts) {
            all.addAll(part);
        }
        return all;
    }
}
