package dev.yonder.cli;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of output when the launcher's streams are slow or full, and of lines that have no end yet. */
final class OutputTest extends SandboxTest {
    private static final String YONDER = Checkout.root().resolve("yonder").toString();
    private static final int LONG_LINE_BYTES = 4 << 20;

    /** Runs a command on its own streams, after making them non-blocking pipes of one page. */
    static final class NonBlocking {
        private static final int F_SETFL = 4;
        private static final int F_SETPIPE_SZ = 1031;
        private static final int O_NONBLOCK = 04000;

        static void main(String[] command) throws Throwable {
            Linker linker = Linker.nativeLinker();
            MethodHandle fcntl = linker.downcallHandle(
                    linker.defaultLookup().findOrThrow("fcntl"),
                    FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT),
                    Linker.Option.firstVariadicArg(2));
            for (int stream = 1; stream <= 2; stream++) {
                assertThat((int) fcntl.invokeExact(stream, F_SETPIPE_SZ, 1)).isPositive();
                assertThat((int) fcntl.invokeExact(stream, F_SETFL, O_NONBLOCK)).isZero();
            }
            System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
        }
    }

    static final class LongLines {
        static void main() {
            String line = System.getenv("YONDER_RANK").repeat(LONG_LINE_BYTES);
            System.out.println(line);
            System.err.println(line);
        }
    }

    @Test
    void shouldLoseNothingOnNonBlockingPipes() {
        List<String> line = java(NonBlocking.class);
        line.addAll(List.of(YONDER, "run", "-n", "2"));
        line.addAll(sandbox.program(LongLines.class));

        Result result = sandbox.startProgram(Map.of(), line).awaitExit().succeeded();

        List<String> expected = List.of("0".repeat(LONG_LINE_BYTES), "1".repeat(LONG_LINE_BYTES));
        for (String text : List.of(result.out(), result.err())) {
            assertThat(text.lines().sorted().toList().equals(expected))
                    .as("the lines are those printed")
                    .isTrue();
        }
    }

    /** Writes to the stream of the given number, and never ends by itself. */
    static final class Logs {
        static void main(String[] arguments) throws InterruptedException {
            (arguments[0].equals("1") ? System.out : System.err).println("a line");
            new CountDownLatch(1).await();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void shouldEndTheJobAndSayWhyWhenAStreamIsFull(int stream) {
        List<String> arguments = new ArrayList<>(List.of("run", "-n", "2"));
        arguments.addAll(sandbox.program(Logs.class));
        arguments.add("" + stream);

        assertThat(withFull(stream, arguments))
                .isEqualTo(
                        stream == 1 ? new Result(1, "", noSpaceFor("output")) : new Result(1, noSpaceFor("error"), ""));
    }

    @Test
    void shouldFailAListingThatCannotBeWritten() {
        assertThat(withFull(1, List.of("jobs", "--json"))).isEqualTo(new Result(1, "", noSpaceFor("output")));
    }

    private static String noSpaceFor(String stream) {
        return "yonder: cannot write to standard " + stream + ": No space left on device\n";
    }

    private Result withFull(int stream, List<String> arguments) {
        List<String> line = new ArrayList<>(List.of("sh", "-c", "exec \"$@\" " + stream + ">/dev/full", "sh", YONDER));
        line.addAll(arguments);
        return sandbox.startProgram(Map.of("LC_ALL", "C"), line).awaitExit();
    }

    /** Rank 0 draws progress and asks a question, each until it reads a line. Rank 1 prints during the question. */
    static final class Asks {
        static void main() {
            try (Yonder yonder = Yonder.join()) {
                if (yonder.world().rank() == 0) {
                    System.err.print("10%\r20%");
                    String _ = IO.readln();
                    IO.print("How many? ");
                    String _ = IO.readln();
                    yonder.world().barrier();
                    IO.println("got " + IO.readln());
                } else {
                    yonder.world().barrier();
                    IO.println("meanwhile");
                }
            }
        }
    }

    @Test
    void shouldShowProgressAndAPromptAndKeepOtherLinesApart() throws IOException {
        Command command = run("-n 2", Asks.class);
        try (OutputStream in = command.process().getOutputStream()) {
            command.awaitWhileRunning("the progress shows", () -> command.err().equals("10%\r20%"));
            type(in, "\n");
            command.awaitWhileRunning("the prompt shows", () -> command.out().equals("How many? "));
            type(in, "\n");
            command.awaitLine("meanwhile"::equals);
            type(in, "7\n");
        }

        assertThat(command.awaitExit()).isEqualTo(new Result(0, "How many? \nmeanwhile\ngot 7\n", "10%\r20%"));
    }

    private static void type(OutputStream in, String text) throws IOException {
        in.write(text.getBytes(UTF_8));
        in.flush();
    }
}
