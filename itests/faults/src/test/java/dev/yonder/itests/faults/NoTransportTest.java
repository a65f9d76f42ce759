package dev.yonder.itests.faults;

import static dev.yonder.ErrorCode.NO_BACKEND;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs in which a rank's only transport cannot run, whether or not the machine has an adapter. */
class NoTransportTest {
    private static final String NO_DEVICE = "transport.verbs.device=absent";

    /** Joins, and no more. */
    public static final class Joiner {
        private Joiner() {}

        public static void main(String[] arguments) {
            Yonder.join().close();
        }
    }

    @Test
    void shouldFailEveryRankAsItJoinsWithTheReasonOfTheOneThatHasNone() {
        try (Sandbox sandbox = new Sandbox()) {
            List<Command> ranks = new ArrayList<>();
            for (Map<String, String> place : sandbox.rankEnvironments(2)) {
                List<String> line = new ArrayList<>(List.of("exec", "--set", "core.grace=1h", "--set", NO_DEVICE));
                line.addAll(List.of("--transport", ranks.isEmpty() ? "tcp" : "verbs"));
                line.addAll(sandbox.program(Joiner.class));
                ranks.add(sandbox.start(place, line));
            }
            for (Command rank : ranks) {
                Command.Result result = rank.awaitExit();
                assertEquals(1, result.exitCode(), result.err());
                assertTrue(
                        result.err().matches("(?s).*NO_BACKEND.*rank 1.*verbs cannot run: .*device.*"), result.err());
            }
        }
    }

    @Test
    void shouldWaitForATransportThatMayComeAndThenGiveBothRanksReasons(@TempDir Path deploy) {
        try (Job job = Job.start(
                2,
                "--transport",
                "verbs",
                "--set",
                NO_DEVICE,
                "--set",
                "deploy.dir=" + deploy,
                "--set",
                "core.grace=1s")) {
            job.on(0, rank -> {
                String text = assertFails(NO_BACKEND, () -> rank.communicator().transportTo(1))
                        .getMessage();
                assertTrue(text.matches(".*on rank 0, verbs cannot run: .*device.*"), text);
            });
            Await.until(
                    "rank 0 has the other's reason",
                    () -> job.ctl("--rank", "0", "routes").contains("on rank 1, verbs cannot run: "));

            job.ctl("start", "transport-tcp");
            job.onAll(rank -> assertEquals("tcp", rank.communicator().transportTo(rank.next())));
            job.finish().succeeded();
        }
    }
}
