package dev.yonder.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class RunTest extends SandboxTest {
    @Test
    void shouldRunASourceFileWithItsNeighbourArgumentsAndInput() throws IOException {
        write("Helper.java", "class Helper { static String mark() { return \"é\"; } }");
        String program = write("my program.java", """
                \uFEFFpublic class Echo {\r
                    void main(String[] arguments) {\r
                        IO.println(Helper.mark() + java.util.List.of(arguments) + System.getProperty("a") + IO.readln());\r
                    }\r
                }\r
                """);
        Command command = sandbox.start(
                Map.of("LC_ALL", "C"),
                List.of("run", "-n", "2", "--jvm-option", "-Da=b c", program, "-n", "@x", "", "--help", "$y z"));
        try (OutputStream in = command.process().getOutputStream()) {
            in.write("typed\n".getBytes(ISO_8859_1));
        }

        assertThat(command.awaitExit().succeeded().out().lines())
                .containsExactlyInAnyOrder("é[-n, @x, , --help, $y z]b ctyped", "é[-n, @x, , --help, $y z]b cnull");
    }

    @Test
    void shouldReportACompileErrorOnce() throws IOException {
        Result result = sandbox.yonder("run", "-n", "3", write("Broken.java", "void main() {\n  missing();\n}"));

        assertThat(result.exitCode()).isOne();
        assertThat(result.err()).containsOnlyOnce("Broken.java:2");
    }

    @Test
    void shouldRunABundleUntilItClosesItsLease() throws IOException {
        Path jar = Distribution.bundle(
                Distribution.compile(sandbox.directory(), "Greeter", "yonder-api.jar"),
                Map.of(
                        "Bundle-SymbolicName", "org.example.greeter",
                        "Bundle-Activator", "org.example.greeter.Greeter",
                        "Import-Package", "dev.yonder,org.osgi.framework"));

        assertThat(sandbox.yonder("run", "-n", "2", jar.toString(), "hello"))
                .isEqualTo(new Result(0, "hello 2\nhello 2\n", ""));
    }

    static final class Chatter {
        static String line(int rank, int number) {
            return (rank + "\377\r\0").repeat(number * number) + number;
        }

        static void main() {
            int rank = Integer.parseInt(System.getenv("YONDER_RANK"));
            for (int number = 0; number < 200; number++) {
                byte[] line = (line(rank, number) + (number < 199 ? "\n" : "")).getBytes(ISO_8859_1);
                System.out.write(line, 0, line.length / 2);
                System.out.flush();
                System.out.write(line, line.length / 2, line.length - line.length / 2);
            }
            System.out.flush();
        }
    }

    @Test
    void shouldPassLinesOnWholeAndUnchanged() {
        Command command = run("-n 3", Chatter.class);
        command.awaitExit().succeeded();

        List<String> expected = IntStream.range(0, 600)
                .mapToObj(i -> Chatter.line(i / 200, i % 200))
                .sorted()
                .toList();
        List<String> lines = List.of(new String(command.outBytes(), ISO_8859_1).split("\n", -1));
        assertThat(lines.stream().sorted().toList().equals(expected))
                .as("the lines are those printed")
                .isTrue();
    }

    /** Rank 1 exits with status 7 at once; the others do as the argument says. */
    static final class OneFails {
        static void main(String[] arguments) throws InterruptedException {
            if (System.getenv("YONDER_RANK").equals("1")) {
                System.exit(7);
            }
            switch (arguments[0]) {
                case "join" -> Yonder.join().close();
                case "wait" -> new CountDownLatch(1).await();
                default -> IO.println(IO.readln());
            }
        }
    }

    @Test
    void shouldFailTheJoinWhenARankDiesBeforeIt() {
        Result result = run("-n 2", OneFails.class, "join").awaitExit();

        assertThat(result.exitCode()).isEqualTo(7);
        assertThat(result.err()).contains("YonderException", "rank 1 exited with status 7 before all ranks had joined");
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldLetTheOthersGoOnWhenARankFails() throws IOException {
        Command command = run("-n 2", OneFails.class, "echo");
        command.awaitWhileRunning("the failure is reported", () -> command.err().contains("rank 1 exited"));
        try (OutputStream in = command.process().getOutputStream()) {
            in.write("still here\n".getBytes(ISO_8859_1));
        }

        assertThat(command.awaitExit())
                .isEqualTo(new Result(7, "still here\n", "yonder: rank 1 exited with status 7\n"));
    }

    @Test
    void shouldEndTheOthersWhenAskedToFailFast() {
        assertThat(run("-n 3 --fail-fast", OneFails.class, "wait").awaitExit())
                .isEqualTo(new Result(7, "", "yonder: rank 1 exited with status 7\n"));
    }

    /** Holds rank 0 before its main class, with a hook that shows a SIGTERM. Rank 1 goes on once it is there. */
    public static final class SlowStart {
        public static void premain(String signal) throws IOException, InterruptedException {
            if (System.getenv("YONDER_RANK").equals("0")) {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> IO.println("terminated while starting")));
                Files.createFile(Path.of(signal));
                new CountDownLatch(1).await();
            }
            while (!Files.exists(Path.of(signal))) {
                Thread.yield();
            }
        }
    }

    @Test
    void shouldKillARankWhoseJvmIsStillStarting() throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Premain-Class", SlowStart.class.getName());
        Path agent = sandbox.directory().resolve("agent.jar");
        new JarOutputStream(Files.newOutputStream(agent), manifest).close();
        String option =
                "--jvm-option=-javaagent:" + agent + "=" + sandbox.directory().resolve("held");

        Result result =
                run("-n 2 --fail-fast " + option, OneFails.class, "wait").awaitExit();

        assertThat(result.exitCode()).as(result.err()).isEqualTo(7);
        assertThat(result.out()).isEmpty();
    }

    @Test
    void shouldEndTheJobWhenItsReaderLeaves() throws IOException {
        write("Yes.java", "void main() { while (true) IO.println(\"y\"); }");
        String yonder = Checkout.root().resolve("yonder").toString();

        assertThat(sandbox.startProgram(Map.of(), List.of("sh", "-c", "\"$0\" run -n 2 Yes.java | head -n 1", yonder))
                        .awaitExit())
                .isEqualTo(new Result(0, "y\n", ""));
    }

    @Test
    void shouldBecomeTheRankThatAnotherLauncherStarted() throws IOException {
        String program = write("Place.java", """
                void main() {
                    try (var yonder = dev.yonder.Yonder.join()) {
                        IO.println(Arrays.toString(yonder.world().allgather(ProcessHandle.current().pid())));
                        IO.println(yonder.world().transportTo(1 - yonder.world().rank()));
                    }
                }
                """);
        List<Command> ranks = sandbox.exec(2, List.of("--transport", "tcp", program));

        String pids = ranks.stream().map(rank -> rank.process().pid()).toList().toString();
        assertThat(ranks)
                .allSatisfy(rank -> assertThat(rank.awaitExit()).isEqualTo(new Result(0, pids + "\ntcp\n", "")));
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }
}
