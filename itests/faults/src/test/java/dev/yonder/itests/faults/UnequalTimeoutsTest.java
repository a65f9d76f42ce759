package dev.yonder.itests.faults;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class UnequalTimeoutsTest {
    @Test
    void shouldKeepAnIdleLinkBetweenRanksWhoseTimeoutsDiffer() {
        try (Job job = Job.startBy(2, (sandbox, program) -> {
            List<Map<String, String>> places = sandbox.rankEnvironments(2);
            String script = rank(places.get(0), "1h") + " & " + rank(places.get(1), Jobs.SILENCE.toSeconds() + "s")
                    + " && wait $!";
            List<String> line = new ArrayList<>(List.of(
                    "sh", "-c", script, Checkout.root().resolve("yonder").toString()));
            line.addAll(program);
            return sandbox.startProgram(Map.of(), line);
        })) {
            job.onAll(Rank::barrier);
            job.on(1, rank -> rank.keep("flight", new Flight("dev.yonder.Swap")));

            assertFalse(Await.within(Jobs.SILENCE, () -> job.live().size() < 2));

            job.onAll(Rank::barrier);
            List<String> swaps =
                    job.ask(1, rank -> rank.kept("flight", Flight.class).land(rank));
            assertEquals(List.of(), swaps);
            job.finish().succeeded();
        }
    }

    private static String rank(Map<String, String> place, String timeout) {
        return place.entrySet().stream()
                        .map(variable -> variable.getKey() + "='" + variable.getValue() + "' ")
                        .collect(Collectors.joining())
                + "\"$0\" exec --set core.timeout=" + timeout + " \"$@\"";
    }
}
