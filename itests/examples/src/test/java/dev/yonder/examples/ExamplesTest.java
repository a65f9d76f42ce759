package dev.yonder.examples;

import static org.assertj.core.api.Assertions.assertThat;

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

    /** Five ranks get 3, 3, 3, 2 and 0 of the 11 rows. */
    @Test
    @Tag("smoke")
    void shouldComputeTheStencilOnUnevenAndEmptyBands() {
        String alone = sandbox.yonder("run", "-n", "1", example("Stencil"), "11", "30")
                .succeeded()
                .out();
        String together = sandbox.yonder("run", "-n", "5", example("Stencil"), "11", "30")
                .succeeded()
                .out();

        assertThat(together).isEqualTo(alone).matches("11 x 11 cells after 30 steps hold [1-9]\\d*\\.\\d+ heat.*\n");
    }

    @Test
    void shouldCountWordsWithoutTheDemo() throws IOException {
        Files.writeString(sandbox.directory().resolve("words"), "b a c b c c d");

        Result result =
                sandbox.yonder("run", "-n", "3", "--transport", "tcp", example("WordCount"), "--top", "3", "words");

        assertThat(result.succeeded().out()).isEqualTo("3 c\n2 b\n1 a\n");
    }

    private static String example(String name) {
        return Checkout.root().resolve("examples/" + name + ".java").toString();
    }
}
