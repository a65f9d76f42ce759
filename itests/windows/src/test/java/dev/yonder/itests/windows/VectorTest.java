package dev.yonder.itests.windows;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Accumulates from a shared arena stay exact while a plain {@code java} program goes over to the Vector API, and when it cannot. */
class VectorTest {
    @Test
    void shouldGoOverToVectorsUnderLoad() throws IOException {
        accumulateUntil(
                "SUM of INT32 now uses vector instructions", "--add-exports=java.base/jdk.internal.module=ALL-UNNAMED");
    }

    @Test
    void shouldKeepThePlainLoopAndNameTheFlagWhenTheModuleCannotBeLoaded() throws IOException {
        accumulateUntil("--add-exports java.base/jdk.internal.module=ALL-UNNAMED");
    }

    private static void accumulateUntil(String logged, String... options) throws IOException {
        List<String> line = new ArrayList<>(List.of(options));
        line.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        line.addAll(List.of(
                "--enable-native-access=ALL-UNNAMED",
                "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                "--sun-misc-unsafe-memory-access=allow",
                "-Dyonder.log.level=info",
                "-cp",
                Checkout.root().resolve("launcher/target/dist/yonder/lib/*") + ":" + Checkout.testClassPath(),
                Program.class.getName()));
        try (Sandbox sandbox = new Sandbox()) {
            Command program = sandbox.startProgram(Map.of(), line);
            program.awaitWhileRunning(
                    "it logs '" + logged + "'", () -> program.err().contains(logged));
            Files.createFile(sandbox.directory().resolve(Program.STOP));
            assertThat(program.awaitExit().succeeded().out()).isEqualTo("0 wrong\n");
        }
    }

    static final class Program {
        static final String STOP = "stop";
        /** No whole number of vectors, and more than one lock's chunk. */
        private static final int COUNT = 8192 + 3;

        private Program() {}

        public static void main(String[] args) {
            try (Yonder yonder = Yonder.join();
                    Window window = Window.allocate(yonder.world(), 4L * (COUNT + 2));
                    Arena arena = Arena.ofShared();
                    Epoch _ = window.lockAll()) {
                MemorySegment source = arena.allocateFrom(
                        JAVA_INT, IntStream.rangeClosed(1, COUNT).toArray());
                int rounds = 0;
                for (boolean last = false; !last; rounds++) {
                    last = Files.exists(Path.of(STOP));
                    window.accumulate(source, DataType.INT32, ReduceOp.SUM, 0, 4);
                }
                window.flush(0);
                int wrong = 0;
                for (int i = 0; i < COUNT + 2; i++) {
                    wrong += window.memory().getAtIndex(JAVA_INT, i) == (i <= COUNT ? rounds * i : 0) ? 0 : 1;
                }
                System.out.println(wrong + " wrong");
            }
        }
    }
}
