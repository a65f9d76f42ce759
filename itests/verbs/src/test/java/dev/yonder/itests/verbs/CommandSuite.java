package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Commands whose ranks are processes that have no transport but verbs. It needs a device, so {@link VerbsTest} runs it. */
class CommandSuite {
    @Test
    void shouldGiveTheRightCountsOverVerbs() throws Exception {
        Path text = Checkout.root().resolve("LICENSE");
        Map<String, Integer> counts = new TreeMap<>();
        for (String word : Files.readString(text).strip().split("\\s+", -1)) {
            counts.merge(word, 1, Integer::sum);
        }

        try (Sandbox sandbox = new Sandbox()) {
            List<String> line = new ArrayList<>(
                    List.of("run", "-n", "2", "--transport", "verbs", "--set", "core.timeout=5m", "--fail-fast"));
            line.addAll(
                    sandbox.program(Class.forName("WordCount", false, getClass().getClassLoader())));
            line.addAll(List.of("--top", "0", text.toString()));
            Command.Result result = sandbox.start(line).awaitExit().succeeded();

            assertThat(result.out().lines())
                    .containsExactlyElementsOf(counts.entrySet().stream()
                            .sorted(Map.Entry.<String, Integer>comparingByValue()
                                    .reversed())
                            .map(entry -> entry.getValue() + " " + entry.getKey())
                            .toList());
        }
    }

    @Test
    void shouldCheckTheAdapterAndReportIt() {
        try (Sandbox sandbox = new Sandbox()) {
            Command.Result result = sandbox.yonder(
                    "info", "--check", "--backend", "verbs", "--timeout", "8m", "--set", "core.timeout=5m");

            System.out.println(result.out());
            assertThat(result.succeeded().out())
                    .contains("transport verbs: ok", "libibverbs.so.1", "bytes inline")
                    .containsPattern("uses port \\d+ of \\w+: (RoCE v.|InfiniBand), ")
                    .containsPattern("by RDMA: [1-9]\\d+ bytes written, [1-9]\\d+ bytes read");
        }
    }
}
