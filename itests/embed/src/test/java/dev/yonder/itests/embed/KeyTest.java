package dev.yonder.itests.embed;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.harness.Failures.assertFails;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Task;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code Yonder.Builder.key}. */
class KeyTest {
    private static final String SECRET = "a secret of the key test";

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private static byte[] secret() {
        return SECRET.getBytes(US_ASCII);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 15})
    void shouldRefuseAShortKey(int length) {
        assertThat(assertFails(INVALID_ARGUMENT, () -> Yonder.builder().key(new byte[length])))
                .hasMessageContaining("16 bytes");
    }

    @Test
    void shouldRefuseBothAKeyAndAKeyFile() {
        assertThat(assertFails(INVALID_ARGUMENT, Yonder.builder().key(secret()).set("job.keyFile", "job.key")::start))
                .hasMessageContaining("job.keyFile");
    }

    @Test
    void shouldCopyTheKeyAndJoinARankThatHasItInAFile() throws IOException {
        byte[] given = secret();
        Path file = Files.writeString(sandbox.directory().resolve("job.key"), SECRET + "\n");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
        List<Yonder.Builder> builders =
                List.of(Yonder.builder().key(given), Yonder.builder().set("job.keyFile", file.toString()));
        String root = sandbox.rankEnvironments(2).getFirst().get("YONDER_ROOT");

        Arrays.fill(given, (byte) 0);

        Task.inParallel(Thread.ofPlatform().daemon(), 2, rank -> {
            try (Yonder yonder = builders.get(rank)
                    .set("job.rank", "" + rank)
                    .set("job.size", "2")
                    .set("job.root", root)
                    .start()) {
                assertThat(yonder.world().allgather(rank)).containsExactly(0, 1);
            }
        });
    }

    /** {@code yonder ctl} takes the key from a running rank's record, which only its owner can read. */
    @Test
    void shouldKeepTheKeyOutOfTheLogAndOfEveryFileButARunningRanksRecord() throws IOException {
        List<String> line = new ArrayList<>(List.of("exec", "--jvm-option=-Djava.io.tmpdir=" + sandbox.directory()));
        line.addAll(sandbox.program(KeyedJob.class));
        Command program = sandbox.start(line);
        program.awaitLine("running"::equals);

        for (Path file : filesWithTheKey()) {
            assertThat(file).hasParent(sandbox.runtimeDirectory()).hasExtension("rank");
            assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        }
        program.process().getOutputStream().close();
        Command.Result result = program.awaitExit().succeeded();

        assertThat(result.err()).contains("rank 1: ");
        assertThat(List.of(result.out(), result.err())).noneMatch(KeyTest::hasTheKey);
        assertThat(filesWithTheKey()).isEmpty();
    }

    private List<Path> filesWithTheKey() throws IOException {
        List<Path> found = new ArrayList<>();
        try (Stream<Path> files = Files.walk(sandbox.directory())) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                if (hasTheKey(Files.readString(file, ISO_8859_1))) {
                    found.add(file);
                }
            }
        }
        return found;
    }

    private static boolean hasTheKey(String text) {
        return Stream.of(
                        SECRET,
                        HexFormat.of().formatHex(secret()),
                        Base64.getEncoder().encodeToString(secret()),
                        Arrays.toString(secret()))
                .anyMatch(text::contains);
    }

    /** Runs two ranks that log everything, until standard input ends. */
    public static final class KeyedJob {
        private KeyedJob() {}

        public static void main(String[] arguments) {
            Yonder.builder()
                    .key(SECRET.getBytes(US_ASCII))
                    .set("log.level", "trace")
                    .run(2, yonder -> {
                        yonder.world().barrier();
                        if (yonder.world().rank() == 0) {
                            System.out.println("running");
                            String _ = IO.readln();
                        }
                        yonder.world().barrier();
                    });
        }
    }
}
