package dev.yonder.itests.docs;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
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
            "top",
            "top cache --samples 1 --interval 10ms",
            "info",
            "info",
            "service list",
            "service list");

    @Test
    void shouldListTheFieldsThatEachCommandPrints() {
        List<List<String>> rows = Page.named("docs/commands.md").rows("With `--json`");
        List<String> advice = new ArrayList<>(Mismatches.between(
                "the JSON table of docs/commands.md",
                rows.stream().map(JsonFieldsTest::commandOf).toList(),
                LISTINGS.keySet()));
        try (Sandbox sandbox = new Sandbox()) {
            sandbox.start(List.of("run", "-n", "1", "--job", "cache", Checkout.root() + "/examples/Cache.java", "600"));
            sandbox.start(List.of("service")).awaitLine(line -> line.startsWith("offload.keyFile="));
            sandbox.yonder("service", "start").succeeded();
            Await.until(
                    "the job has a route to show",
                    () -> sandbox.yonder("ctl", "cache", "--wait", "2m", "routes")
                            .succeeded()
                            .out()
                            .contains("self"));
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
