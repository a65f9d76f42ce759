package dev.yonder.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class BenchCommandTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldRunTheChosenRmaCasesWithoutAPeer() {
        JsonElement report = json("bench", "rma", "--route=shm-ring", "--case=accumulate,get", "--quick", "--json");

        assertThat(objects(report.getAsJsonObject().get("rma")))
                .allSatisfy(row -> assertThat(row.keySet())
                        .containsExactly("case", "route", "medianNs", "floorNs", "meanNs", "p99Ns"))
                .map(row ->
                        row.get("route").getAsString() + " " + row.get("case").getAsString())
                .containsExactly("shm-ring get", "shm-ring accumulate");
    }

    @Test
    void shouldLoseAndLeakNothingInFortySwaps() {
        JsonObject report = json("bench", "swap", "--swaps", "40", "--json").getAsJsonObject();

        assertThat(report.get("routeMoves").getAsLong()).isGreaterThan(40);
        assertThat(report.get("checkedOperations").getAsLong()).isPositive();
        assertThat(objects(report.get("held")))
                .hasSize(4)
                .allSatisfy(held -> assertThat(held.get("end").getAsLong())
                        .isBetween(1L, held.get("start").getAsLong()));
        assertThat(objects(report.get("pauses")))
                .map(row -> row.get("period").getAsString())
                .contains("make-before-break", "only-transport", "no-swap");
    }

    @Test
    void shouldRefuseAnImpossibleNumberOfSwaps() {
        assertThat(sandbox.yonder("bench", "swap", "--swaps", "0"))
                .isEqualTo(new Result(2, "", "yonder: --swaps is 0, but must be from 1 to 100000\n"));
    }

    private JsonElement json(String... arguments) {
        Result result = sandbox.start(List.of(arguments)).awaitExit(Await.DEADLINE.multipliedBy(2));
        return JsonParser.parseString(result.succeeded().out());
    }

    private static List<JsonObject> objects(JsonElement array) {
        return array.getAsJsonArray().asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }
}
