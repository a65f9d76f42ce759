package dev.yonder.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExamplesTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldGiveSixteenRanksDistinctTickets(String transport) {
        Result result = sandbox.yonder("run", "-n", "16", "--transport", transport, example("Tickets"), "10000")
                .succeeded();

        long[] tickets = result.out()
                .lines()
                .mapToLong(line -> Long.parseLong(line.substring("ticket ".length())))
                .sorted()
                .toArray();
        assertThat(tickets).isEqualTo(LongStream.range(0, 160_000).toArray());
        assertThat(result.err()).isEmpty();
    }

    /** Five ranks get 3, 3, 3, 2 and 0 of the 11 columns. */
    @Test
    @Tag("smoke")
    void shouldComputeTheStencilOnUnevenAndEmptyBands() {
        assertThat(answerOf(5, "Stencil", "11", "30"))
                .isEqualTo(answerOf(1, "Stencil", "11", "30"))
                .matches("11 x 11 cells follow the wave after 30 steps: checksum \\p{XDigit}{16}");
    }

    /** Three ranks get 2, 2 and 0 of the 4 rows. */
    @Test
    void shouldSolveSystemsWithAnEmptyBand() {
        assertThat(answerOf(3, "ConjugateGradients", "4", "5")).startsWith("solved 5 systems of 16 unknowns: ");
    }

    /** With so few keys, some blocks are empty. */
    @Test
    void shouldSortAcrossThreeRanks() {
        assertThat(answerOf(3, "SampleSort", "5", "200")).startsWith("sorted 200 batches of 15 keys: ");
    }

    @Test
    void shouldKeepEveryPaymentIntoFewAccounts() {
        assertThat(answerOf(3, "HashTable", "20", "500")).startsWith("the table holds all 1500 payments: ");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "2", "4"})
    void shouldFindThePublishedEigenvaluesOfNasCg(String ranks) {
        Result result = sandbox.yonder("run", "-n", ranks, example("NasCg"), "S", "W");

        double[] zetas = result.succeeded()
                .out()
                .lines()
                .mapToDouble(line -> Double.parseDouble(line.replaceFirst("class [SW]: zeta = ", "")))
                .toArray();
        assertThat(zetas).containsExactly(new double[] {8.5971775078648, 10.362595087124}, within(1e-10));
    }

    @Test
    void shouldCountWordsWithoutTheDemo() throws IOException {
        Files.writeString(sandbox.directory().resolve("words"), "b a c b c c d");

        Result result =
                sandbox.yonder("run", "-n", "3", "--transport", "tcp", example("WordCount"), "--top", "3", "words");

        assertThat(result.succeeded().out()).isEqualTo("3 c\n2 b\n1 a\n");
    }

    /** With five ranks, some shares of these files are empty, and others start inside a word or the byte-order mark. */
    @Test
    void shouldCountWordsAsEditorsSaveThem() throws IOException {
        Files.writeString(sandbox.directory().resolve("windows.txt"), "\uFEFFé b\r\n\r\né\r\n");
        Files.writeString(sandbox.directory().resolve("old mac.txt"), "b\ré\tlong-word\r");
        Files.writeString(sandbox.directory().resolve("tiny"), "b");

        Result result = sandbox.yonder("run", "-n", "5", example("WordCount"), "windows.txt", "old mac.txt", "tiny");

        assertThat(result.succeeded().out()).isEqualTo("3 b\n3 é\n1 long-word\n");
    }

    /** Runs an example that fails unless its answer is right, and returns its line without the time. */
    private String answerOf(int ranks, String name, String size, String repeats) {
        return sandbox.yonder("run", "-n", "" + ranks, example(name), size, repeats)
                .succeeded()
                .out()
                .replaceFirst(" in [\\d.]+ ms\n$", "");
    }

    private static String example(String name) {
        return Checkout.root().resolve("examples/" + name + ".java").toString();
    }
}
