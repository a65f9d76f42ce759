package dev.yonder.itests.windows;

import static dev.yonder.harness.Configuration.SHM_RING;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Job;
import dev.yonder.harness.Scenario;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.util.List;
import java.util.function.Function;

/** {@code ctl routes} shows which way operations went, and so that each configuration tests what it claims to. */
class CountersTest {
    private static final int OPERATIONS = 5000;
    /** Room for the messages that open and close the window. */
    private static final int OVERHEAD = 100;

    @Scenario
    void shouldCountEachOperationOnItsRouteAndLane(Job job, Configuration configuration) {
        List<JsonObject> before = routesOfRankZero(job);
        job.onAll(rank -> {
            try (Window window = Window.allocate(rank.communicator(), 64);
                    Epoch _ = window.lockAll()) {
                for (int i = 0; rank.id() == 0 && i < 2 * OPERATIONS; i++) {
                    int peer = 1 + i % 2;
                    switch (i / 2 % 4) {
                        case 0 -> window.put(Bytes.zeros(40), peer, 0);
                        case 1 -> window.put(Bytes.zeros(8), peer, 0);
                        case 2 -> window.get(Bytes.zeros(8), peer, 0);
                        default -> window.fetchAndAdd(peer, 0, 1);
                    }
                    window.flush(peer);
                }
            }
        });
        List<JsonObject> after = routesOfRankZero(job);

        for (int peer = 1; peer <= 2; peer++) {
            String transport = configuration.transport(0, peer);
            JsonObject old = current(before, peer);
            JsonObject now = current(after, peer);
            Function<String, Long> growth =
                    name -> now.get(name).getAsLong() - old.get(name).getAsLong();
            boolean direct = transport.equals("shm") && configuration != SHM_RING;
            String what = old + " became " + now;

            assertEquals(transport, now.get("transport").getAsString());
            assertEquals(OPERATIONS, growth.apply(direct ? "direct" : "ring").doubleValue(), OVERHEAD, what);
            assertTrue(direct ? growth.apply("ring") <= OVERHEAD : growth.apply("direct") == 0, what);
            assertEquals(16 * OPERATIONS, growth.apply("bytes").doubleValue(), 8 * OVERHEAD, what);
            assertEquals(0, growth.apply("errors"), what);
        }
    }

    private static List<JsonObject> routesOfRankZero(Job job) {
        return JsonParser.parseString(job.ctl("--rank", "0", "routes", "--json")).getAsJsonArray().asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    private static JsonObject current(List<JsonObject> routes, int peer) {
        return routes.stream()
                .filter(route -> route.get("peer").getAsInt() == peer
                        && route.get("current").getAsBoolean())
                .findFirst()
                .orElseThrow(() -> new AssertionError("no current route to " + peer + " in " + routes));
    }
}
