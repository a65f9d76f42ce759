package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Every JVM runs in a locale with Arabic digits and Turkish letter cases, and without {@code sun.misc.Unsafe}. */
final class LocaleTest extends SandboxTest {
    private static final Map<String, String> FOREIGN = Map.of(
            "JAVA_TOOL_OPTIONS",
            "-Duser.language=tr -Duser.extensions=u-nu-arab",
            "YONDER_JVM_OPTIONS",
            "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --sun-misc-unsafe-memory-access=deny");

    static final class Offloads {
        @SuppressWarnings({"StringCaseLocaleUsage", "DefaultLocale"}) // The program's own locale is what it shows.
        static void main() {
            try (Yonder yonder = Yonder.join();
                    OffloadService service = OffloadService.connect(yonder);
                    Worker _ = service.newWorker().plugins("loopback").start()) {
                IO.println(
                        "I".toLowerCase().equals("ı") + " " + "%d".formatted(7).equals("٧"));
                String _ = IO.readln();
            }
        }
    }

    @Test
    void shouldRunAndOperateAJobAndLeaveTheProgramItsLocale() throws IOException {
        List<String> line = new ArrayList<>(List.of("run", "-n", "1", "--job", "far"));
        line.addAll(sandbox.program(Offloads.class));
        Command job = sandbox.start(FOREIGN, line);
        assertThat(job.awaitLine(_ -> true)).isEqualTo("true true");

        sandbox.start(FOREIGN, List.of("ctl", "far", "update", "storage-uring"))
                .awaitExit()
                .succeeded();
        Command shell = sandbox.start(FOREIGN, List.of("shell", "far"));
        try (var in = shell.process().outputWriter()) {
            in.write("list | grep storage-uring\n");
        }
        assertThat(shell.awaitExit().succeeded().out()).contains("storage-uring");
        job.process().getOutputStream().close();

        Result result = job.awaitExit().succeeded();
        assertThat(result.err().lines()).allMatch(text -> text.startsWith("Picked up JAVA_TOOL_OPTIONS"));
    }
}
