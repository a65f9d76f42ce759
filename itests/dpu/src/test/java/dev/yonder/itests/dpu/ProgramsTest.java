package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Rig.random;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The examples, the command and the benchmark. */
class ProgramsTest {
    private static String example(String name) {
        return Checkout.root().resolve("examples/" + name + ".java").toString();
    }

    @Test
    void theChecksumIsRightForAnyLength() throws IOException {
        try (Sandbox sandbox = new Sandbox()) {
            for (int length : new int[] {0, (32 << 20) + 13}) {
                byte[] bytes = random(length, length);
                Path file = Files.write(sandbox.directory().resolve("a file"), bytes);
                assertEquals(
                        Rig.sum(bytes) + "\n",
                        sandbox.yonder("run", "-n", "1", example("DpuChecksum"), file.toString())
                                .succeeded()
                                .out());
            }
        }
    }

    @Test
    @Tag("smoke")
    void theStreamCountsPrimes() {
        try (Sandbox sandbox = new Sandbox()) {
            assertEquals(
                    "669 primes among 5000 numbers\n",
                    sandbox.yonder("run", "-n", "1", example("DpuStream"), "5000")
                            .succeeded()
                            .out());
        }
    }

    @Test
    void dpuRunPrintsTheLogAndThenAnyFault() throws IOException {
        try (Sandbox sandbox = new Sandbox()) {
            Path file = sandbox.directory().resolve("a program");
            String record = "%s%d%s\0h\303\251llo \0\7\0\0\0\n\0";
            Files.write(
                    file,
                    Executables.withLog(Executables.main(1, "call r21, zero, print"), record)
                            .executable());
            Command.Result result =
                    sandbox.yonder("dpu", "run", file.toString()).succeeded();
            assertEquals(
                    List.of("héllo 7\n", "12 instructions, an estimated 194 cycles\n"),
                    List.of(result.out(), result.err()));

            Files.write(
                    file,
                    Executables.withLog(Executables.main(1, "call r21, zero, print; fault 3"), record)
                            .chip("v1B")
                            .executable());
            result = sandbox.yonder("dpu", "run", "--profile", "backend=soft,chipId=0x42", file.toString());
            assertEquals(List.of(1, "héllo 7\n"), List.of(result.exitCode(), result.out()));
            assertTrue(result.err().contains("tasklet 0 at 0x80000028 (main+0x8) raised fault 3"), result.err());

            Files.write(file, Executables.main(1, "nop").executable());
            assertEquals(
                    "",
                    sandbox.yonder("dpu", "run", file.toString()).succeeded().out());

            Files.writeString(file, "int main() {}");
            result = sandbox.yonder("dpu", "run", file.toString());
            assertEquals(1, result.exitCode());
            assertTrue(result.err().contains("neither a jar of a kernel nor an executable"), result.err());
            result = sandbox.yonder("dpu", "run", "absent");
            assertEquals(
                    List.of(2, "yonder: cannot run absent: there is no such file\n"),
                    List.of(result.exitCode(), result.err()));
        }
    }

    @Test
    void theBenchmarkChecksItsDataAndReportsEveryCase() {
        try (Sandbox sandbox = new Sandbox()) {
            String json = sandbox.yonder("bench", "dpu", "--quick", "--json")
                    .succeeded()
                    .out();
            for (String name : List.of(
                    "idle-2560-dpus",
                    "to-dpu",
                    "from-dpu-confined",
                    "scatter",
                    "launch-busy",
                    "interpret-16-tasklets")) {
                assertTrue(json.contains("\"case\":\"" + name + "\""), json);
            }
        }
    }
}
