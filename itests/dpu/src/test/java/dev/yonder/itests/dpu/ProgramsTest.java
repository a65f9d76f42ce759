package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Rig.random;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The examples and the benchmark. */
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
    void theBenchmarkChecksItsDataAndReportsEveryCase() {
        try (Sandbox sandbox = new Sandbox()) {
            String json = sandbox.yonder("bench", "dpu", "--quick", "--json")
                    .succeeded()
                    .out();
            for (String name : List.of("idle-2560-dpus", "to-dpu", "from-dpu-confined", "scatter", "launch-busy")) {
                assertTrue(json.contains("\"case\":\"" + name + "\""), json);
            }
        }
    }
}
