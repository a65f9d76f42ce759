package dev.yonder.itests.handles;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.harness.Bytes;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GatherTest {
    private static Command.Result gather(Sandbox sandbox, int ranks, String transport, Path source, Path destination) {
        return sandbox.yonder(
                "run",
                "-n",
                Integer.toString(ranks),
                "--transport",
                transport,
                Checkout.root().resolve("examples/Gather.java").toString(),
                source.toString(),
                destination.toString());
    }

    @ParameterizedTest
    @CsvSource({"3, shm, 9000001", "3, tcp, 9000001", "2, shm, 0"})
    @Tag("smoke")
    void shouldWriteWhatItRead(int ranks, String transport, int size) throws IOException {
        try (Sandbox sandbox = new Sandbox()) {
            Path source = Files.write(
                    sandbox.directory().resolve("the source"),
                    Bytes.random(size, size).toArray(JAVA_BYTE));
            Path destination = Files.writeString(sandbox.directory().resolve("copy"), "what was here before");

            String out = gather(sandbox, ranks, transport, source, destination)
                    .succeeded()
                    .out();

            assertEquals("gathered " + size + " bytes from " + ranks + " ranks\n", out);
            assertEquals(-1, Files.mismatch(source, destination));
        }
    }

    @Test
    void shouldNameAMissingSourceAndWriteNothing() {
        try (Sandbox sandbox = new Sandbox()) {
            Path source = sandbox.directory().resolve("missing");
            Path destination = sandbox.directory().resolve("copy");

            Command.Result result = gather(sandbox, 2, "shm", source, destination);

            assertNotEquals(0, result.exitCode());
            assertTrue(result.err().contains("cannot read " + source + ": no such file"), result.err());
            assertFalse(result.err().contains("Exception") || Files.exists(destination), result.err());
        }
    }
}
