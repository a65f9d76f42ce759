package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Programs started by {@code java} itself. */
final class PlainClassPathTest extends SandboxTest {
    private static final String FLAGS = "@" + Distribution.LIB.resolve("jvm.options");

    static final class NeverCloses {
        static void main() {
            IO.println("size " + Yonder.join().world().size());
        }
    }

    @Test
    void shouldExitQuietlyAndCleanlyWithoutClose() {
        assertThat(java(Map.of(), NeverCloses.class, FLAGS).awaitExit()).isEqualTo(new Result(0, "size 1\n", ""));
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldNameOnlyTheFlagThatIsMissing() throws IOException {
        String all = Files.readString(Distribution.LIB.resolve("jvm.options")).strip();
        // The flag for sun.misc.Unsafe is optional.
        List<String> flags = Stream.of(all.replaceAll("(--add-\\w+) ", "$1=").split(" ", -1))
                .filter(flag -> !flag.startsWith("--sun-misc-"))
                .toList();

        assertThat(flags).hasSize(2).allSatisfy(missing -> {
            String[] others =
                    flags.stream().filter(flag -> !flag.equals(missing)).toArray(String[]::new);
            Result result = java(Map.of(), NeverCloses.class, others).awaitExit();
            assertThat(result.exitCode()).isOne();
            assertThat(result.err())
                    .contains(missing.split("=", 2)[0])
                    .doesNotContain(others[0].split("=", 2)[0], "--sun-misc", "WARNING");
        });
    }

    @Test
    void shouldJoinWithoutTheFlagForUnsafe() {
        Result result = java(
                        Map.of(),
                        NeverCloses.class,
                        "--enable-native-access=ALL-UNNAMED",
                        "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED")
                .awaitExit();

        assertThat(result.succeeded().out()).isEqualTo("size 1\n");
    }

    static final class Leases {
        static void main() {
            for (int round = 0; round < 3; round++) {
                try (Yonder second = outliveAnother();
                        Window window = Window.allocate(second.world(), Long.BYTES);
                        Epoch _ = window.lockAll()) {
                    IO.println(window.fetchAndAdd(0, 0, 5) + " " + window.fetchAndAdd(0, 0, 1));
                }
                assertThat(Path.of(System.getenv("YONDER_RUNTIME_DIR"))).isEmptyDirectory();
            }
        }

        private static Yonder outliveAnother() {
            try (Yonder _ = Yonder.builder().set("core.grace", "5s").join()) {
                assertThatThrownBy(
                                () -> Yonder.builder().set("core.grace", "6s").join())
                        .isInstanceOf(YonderException.class)
                        .hasMessageContainingAll("core.grace", "'5s'", "'6s'");
                return Yonder.join();
            }
        }
    }

    @Test
    void shouldRunUntilTheLastLeaseClosesAndThenJoinAgain() {
        assertThat(java(Map.of(), Leases.class, FLAGS).awaitExit()).isEqualTo(new Result(0, "0 5\n".repeat(3), ""));
    }

    static final class JoinsTwice {
        static void main() {
            try (Yonder yonder = Yonder.builder().set("transport.only", "tcp").join()) {
                yonder.world().barrier();
                IO.println(yonder.world().rank() + " "
                        + yonder.world().transportTo(1 - yonder.world().rank()));
            }
            assertThatThrownBy(Yonder::join)
                    .isInstanceOf(YonderException.class)
                    .hasMessageContaining("cannot join again");
        }
    }

    @Test
    void shouldPreferCodeToPropertiesToTheEnvironmentAndRefuseToRejoinAJob() throws IOException {
        List<Map<String, String>> environments = sandbox.rankEnvironments(2);
        // The same key, as an editor on Windows saves it.
        Map<String, String> second = new HashMap<>(environments.get(1));
        Path copy = Files.createTempFile(sandbox.directory(), "copy", ".key");
        Files.writeString(copy, "\uFEFF" + Files.readString(Path.of(second.get("YONDER_KEY_FILE"))) + " \r\n");
        second.put("YONDER_KEY_FILE", copy.toString());

        Command one = java(
                environments.get(0), JoinsTwice.class, FLAGS, "-Dyonder.job.rank=1", "-Dyonder.transport.only=shm");
        Command zero = java(second, JoinsTwice.class, FLAGS, "-Dyonder.job.rank=0");

        assertThat(one.awaitExit()).isEqualTo(new Result(0, "1 tcp\n", ""));
        assertThat(zero.awaitExit()).isEqualTo(new Result(0, "0 tcp\n", ""));
    }

    private Command java(Map<String, String> environment, Class<?> program, String... options) {
        List<String> line = new ArrayList<>(List.of(options));
        line.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        line.addAll(List.of("-cp", Distribution.LIB + "/*:" + Checkout.testClassPath(), program.getName()));
        return sandbox.startProgram(environment, line);
    }
}
