package dev.yonder.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The README's tour, on the cache example. */
final class CacheTest extends SandboxTest {
    private static final String CACHE = Checkout.root() + "/examples/Cache.java";
    private static final String JOB = "my cache";

    @Test
    void shouldFindWhatWasCached() {
        // A rank misses each of the 1,000 keys at most once, and again only after an eviction.
        assertThat(sandbox.yonder("run", "-n", "2", CACHE, "0")
                        .succeeded()
                        .out()
                        .lines())
                .hasSize(2)
                .allMatch(line -> line.matches("rank \\d: 1\\d{3} hits in 2000 lookups"));
    }

    @Test
    void shouldGoOnWhenItsTransportIsStoppedByALineThatBashCompletes() throws IOException {
        Command job = sandbox.start(List.of("run", "-n", "2", "--job", JOB, "--fail-fast", CACHE, "600"));
        job.awaitWhileRunning(
                "both ranks look up keys over shm", () -> busyTransports().equals(List.of("shm", "shm")));
        assertThat(sandbox.yonder("ctl", JOB, "list").succeeded().out())
                .containsPattern("(?m)^all +\\d+ +transport-shm +ACTIVE");

        String screen = typeIntoBash(
                "source <(yonder completion)",
                "yonder ct\tm\tsto\ttransport-s\t",
                // Ctrl-A goes to the start of the line.
                "yonder run --set core.t\t1s --transport=tc\tjob.cf\t\u0001printf '<%s>' ");

        assertThat(screen).contains("<yonder><run><--set><core.timeout=1s><--transport=tcp><job.cfg>");
        job.awaitWhileRunning(
                "both ranks look up keys over tcp", () -> busyTransports().equals(List.of("tcp", "tcp")));
    }

    private List<String> busyTransports() {
        String sample = sandbox.yonder("top", JOB, "--wait", "2m", "--samples", "1", "--interval", "200ms", "--json")
                .succeeded()
                .out();
        return Json.rows(JsonParser.parseString(sample).getAsJsonObject().get("routes")).stream()
                .filter(row -> !row.get("peer").equals(row.get("rank"))
                        && row.get("opsPerSecond").getAsLong() > 0)
                .map(row -> row.get("transport").getAsString())
                .toList();
    }

    private String typeIntoBash(String... lines) throws IOException {
        write("job.cfg", "");
        Command terminal = sandbox.startProgram(
                Map.of(
                        "PATH", Checkout.root() + ":" + System.getenv("PATH"),
                        "SHELL", "/bin/sh",
                        "TERM", "dumb",
                        "INPUTRC", "/dev/null",
                        "HISTFILE", "/dev/null"),
                List.of("script", "-qec", "PS1='ready> ' bash --norc --noprofile -i", "/dev/null"));
        try (OutputStream keys = terminal.process().getOutputStream()) {
            for (int typed = 0; typed <= lines.length; typed++) {
                int prompts = typed + 1;
                terminal.awaitWhileRunning(
                        "the prompt shows", () -> terminal.out().split("ready> ", -1).length > prompts);
                keys.write(((typed < lines.length ? lines[typed] : "exit") + "\n").getBytes(UTF_8));
                keys.flush();
            }
            return terminal.awaitExit().succeeded().out();
        }
    }
}
