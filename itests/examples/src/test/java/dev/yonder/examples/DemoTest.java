package dev.yonder.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DemoTest {
    /** Turns text into the demo's lines, with the standard tools alone. */
    private static final String COUNT =
            " | tr -s ' \\t\\n\\v\\f\\r' '\\n' | sed '/^$/d' | sort | uniq -c" + " | sed 's/^ *//' | sort -s -k1,1nr";

    private static final String BYTE_ORDER_MARK = "\u00ef\u00bb\u00bf";

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldCountItsOwnDocsWhileTrafficMovesToTcpAndBack() {
        Command demo = shell("\"$YONDER\" demo");

        assertSameOutput(demo, "find \"$ROOT/README.md\" \"$ROOT/docs\" -type f -exec awk 1 {} +" + COUNT + " | head");
        assertThat(demo.out().lines()).hasSize(10);
        assertThat(demo.err())
                .containsPattern("(?s)on shm: [\\d,]+ operations? through the ring, [1-9][\\d,]* by the direct lane"
                        + ".*stopped transport-shm; on rank 0 it is bundle (\\d+), (?i:resolved)"
                        + ".*on tcp: [1-9][\\d,]* operations? through the ring, 0 by the direct lane"
                        + ".*updated and started transport-shm; on rank 0 it is bundle (?!\\1,)\\d+, (?i:active)"
                        + ".*on shm: [\\d,]+ operations? through the ring, [1-9][\\d,]* by the direct lane"
                        + ".*3 -> 2.*rounds agreed")
                .doesNotContain("WARNING", "warn:", "falls back", "Exception", "Unsafe", " 1 operations");
    }

    @Test
    void shouldPrintNothingForAnEmptyFile() throws IOException {
        write("empty", "");

        Command demo = shell("\"$YONDER\" demo --top 0 empty");

        assertSameOutput(demo, "cat empty" + COUNT);
        assertThat(demo.err()).contains("0 words, 0 distinct");
    }

    @Test
    void shouldCountAMillionDistinctWords() throws IOException {
        write("million", IntStream.range(0, 1_000_000).mapToObj(i -> "w" + i).collect(Collectors.joining(" ")));

        assertSameOutput(shell("\"$YONDER\" demo --top 0 million"), "cat million" + COUNT);
    }

    @Test
    void shouldCountTheProjectsOwnSources() {
        shell("find \"$ROOT\" -name '*.java' -exec cat {} + >sources")
                .awaitExit()
                .succeeded();

        Command demo = shell("\"$YONDER\" demo --top 0 sources sources sources");

        assertSameOutput(demo, "cat sources sources sources" + COUNT);
        assertThat(demo.outBytes()).hasSizeGreaterThan(10_000);
    }

    @Test
    void shouldCountAwkwardBytesFromAwkwardPlaces() throws IOException {
        byte[] noise = new byte[200_000];
        new Random(1).nextBytes(noise);
        String longWord = "x".repeat(3_000_000);
        write("noise", new String(noise, ISO_8859_1));
        write("a b", BYTE_ORDER_MARK + "same " + BYTE_ORDER_MARK + "same\r\nnul\0 nul \u00a0\u0085\u001c\u000b\fha");
        write("--top", "lf " + longWord + " " + longWord + "y " + longWord);
        write("folder/mark", BYTE_ORDER_MARK);
        write("folder/deeper/marked", BYTE_ORDER_MARK + "same");
        write("folder/short", "a \0a a\0 \0 \0\0 12345678 123456789 12345678\0 \u00ff2345678 12345678 123456789");
        write("piped", BYTE_ORDER_MARK + "same piped");

        Command demo = shell(
                "cat piped | \"$YONDER\" demo --top 0 -- noise 'a b' --top folder /dev/stdin <(printf 'same ha')");

        assertSameOutput(
                demo,
                "{ for f in noise 'a b' ./--top folder/mark folder/short folder/deeper/marked piped; do"
                        + " sed '1s/^\\xef\\xbb\\xbf//' \"$f\"; echo; done; echo same ha; }" + COUNT);
    }

    @Test
    void shouldNameAMissingFileInOneLine() {
        Result result = sandbox.yonder("demo", "no such.txt");

        assertThat(result).isEqualTo(new Result(1, "", "yonder: cannot read no such.txt: there is no such file\n"));
    }

    @Test
    void shouldEndQuietlyWhenItsReaderLeaves() throws IOException {
        write("many", IntStream.range(0, 50_000).mapToObj(i -> "w" + i).collect(Collectors.joining(" ")));

        Result result = shell("\"$YONDER\" demo --top 0 many | head -1").awaitExit();

        assertThat(result.succeeded().out()).isEqualTo("1 w0\n");
        assertThat(result.err()).doesNotContain("Exception");
    }

    @Test
    void shouldFailWhenARankIsKilled() {
        Command demo = sandbox.start(List.of("demo"));
        demo.awaitWhileRunning("the ranks are counting", () -> demo.err().contains("adding the tallies"));

        demo.process().children().findFirst().orElseThrow().destroyForcibly();

        Result result = demo.awaitExit();
        assertThat(result.exitCode()).isNotZero();
        assertThat(result.out()).isEmpty();
        assertThat(result.err()).containsPattern("yonder: .*rank");
        assertThat(demo.family()).isEmpty();
    }

    private void assertSameOutput(Command demo, String reference) {
        demo.awaitExit().succeeded();
        Command tools = shell(reference);
        tools.awaitExit().succeeded();
        assertThat(Arrays.mismatch(demo.outBytes(), tools.outBytes()))
                .as("the first byte that differs from the output of %s", reference)
                .isEqualTo(-1);
    }

    private Command shell(String script) {
        Path root = Checkout.root();
        return sandbox.startProgram(
                Map.of("LC_ALL", "C", "ROOT", root.toString(), "YONDER", root + "/yonder"),
                List.of("bash", "-c", script));
    }

    /** Each character is one byte. */
    private void write(String name, String bytes) throws IOException {
        Path file = sandbox.directory().resolve(name);
        Files.createDirectories(file.getParent());
        Files.writeString(file, bytes, ISO_8859_1);
    }
}
