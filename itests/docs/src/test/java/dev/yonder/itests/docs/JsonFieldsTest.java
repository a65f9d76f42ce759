package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Sandbox;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class JsonFieldsTest {
    /** The arguments that make each listing show all its fields. */
    private static final Map<String, String> LISTINGS = Map.of(
            "jobs",
            "jobs",
            "ctl list",
            "ctl cache list",
            "ctl routes",
            "ctl cache routes",
            "ctl peers",
            "ctl cache peers",
            "ctl waits",
            "ctl cache waits",
            "top",
            "top cache --samples 1 --interval 10ms",
            "info",
            "info",
            "info --check",
            "info --check --backend soft",
            "service list",
            "service list");

    /** Has a route, an error and a wait to show. */
    static final class Troubled {
        static void main() {
            Yonder yonder = Yonder.join();
            Window window = Window.allocate(yonder.world(), Long.BYTES);
            try (Epoch _ = window.lockAll()) {
                window.fetchAndAdd(0, 0, 1);
            }
            yonder.world().send(Bytes.zeros(16), 0, 1);
            assertThatThrownBy(() -> yonder.world().receive(Bytes.zeros(8), 0, 1))
                    .isInstanceOf(YonderException.class);
            var _ = window.awaitAnyNotification(Await.DEADLINE.multipliedBy(2));
        }
    }

    @Test
    void shouldListTheFieldsThatEachCommandPrints() {
        List<List<String>> rows = Page.named("docs/commands.md").rows("With `--json`");
        List<String> advice = new ArrayList<>(Mismatches.between(
                "the JSON table of docs/commands.md",
                rows.stream().map(JsonFieldsTest::commandOf).toList(),
                LISTINGS.keySet()));
        try (Sandbox sandbox = new Sandbox()) {
            List<String> run = new ArrayList<>(List.of("run", "-n", "1", "--job", "cache"));
            run.addAll(sandbox.program(Troubled.class));
            sandbox.start(run);
            sandbox.start(List.of("service")).awaitLine(line -> line.startsWith("offload.keyFile="));
            sandbox.yonder("service", "start").succeeded();
            Await.until(
                    "the job waits",
                    () -> sandbox.yonder("ctl", "cache", "--wait", "2m", "waits")
                            .succeeded()
                            .out()
                            .contains("Troubled"));
            for (List<String> row : rows) {
                String arguments = LISTINGS.getOrDefault(commandOf(row), commandOf(row)) + " --json";
                String json =
                        sandbox.yonder(arguments.split(" ", -1)).succeeded().out();
                advice.addAll(Mismatches.between(
                        "the JSON fields of " + commandOf(row) + " in docs/commands.md",
                        Page.codeSpans(row.get(1)),
                        fields(JsonParser.parseString(json)).toList()));
            }
        }

        Mismatches.assertNone(advice);
    }

    private static String commandOf(List<String> row) {
        return Page.codeSpans(row.getFirst()).getFirst();
    }

    private static Stream<String> fields(JsonElement json) {
        if (json.isJsonArray()) {
            return json.getAsJsonArray().asList().stream().flatMap(JsonFieldsTest::fields);
        }
        return json.isJsonObject()
                ? json.getAsJsonObject().entrySet().stream()
                        .flatMap(field -> Stream.concat(Stream.of(field.getKey()), fields(field.getValue())))
                : Stream.empty();
    }
}
