package dev.yonder.itests.faults;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExceptionOnOneRankTest {
    @ParameterizedTest
    @CsvSource({
        "IN_A_BARRIER_WITH_NO_WINDOW, tcp",
        "IN_A_FENCE_OF_ANOTHER_WINDOW, shm",
        "IN_A_SUBCOMMUNICATOR, tcp",
        "IN_START, shm",
        "IN_AN_EXPOSURE, tcp",
        "FOR_A_NOTIFICATION, shm"
    })
    void shouldHangNoOtherRank(ThrowingProgram.Wait wait, String transport) {
        try (Sandbox sandbox = new Sandbox()) {
            List<String> line = new ArrayList<>(List.of("run", "-n", "3", "--transport", transport));
            line.addAll(List.of("--set", "core.timeout=" + Jobs.SILENCE.toSeconds() + "s"));
            line.addAll(sandbox.program(ThrowingProgram.class));
            line.add(wait.name());
            Command.Result result = sandbox.start(line).awaitExit();

            assertNotEquals(0, result.exitCode());
            assertTrue(result.err().contains("IllegalStateException: " + ThrowingProgram.MESSAGE), result.err());
            assertEquals(
                    List.of("0 COLLECTIVE_MISMATCH", "2 COLLECTIVE_MISMATCH"),
                    result.out().lines().sorted().toList(),
                    result.err());
        }
    }
}
