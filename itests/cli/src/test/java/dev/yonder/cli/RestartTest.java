package dev.yonder.cli;

import static dev.yonder.ErrorCode.PEER_FAILED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code yonder run --restart} and {@code yonder key}. */
class RestartTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    /** Sums over all ranks for ten steps. The first argument says whether it regroups, and each other is a crash, as {@code RANK@STEP}. */
    static final class Summer {
        static void main(String[] arguments) {
            try (Yonder yonder = Yonder.join()) {
                int rank = yonder.world().rank();
                for (long step = 0; ; step++) {
                    try {
                        step = yonder.world().allreduce(step, ReduceOp.MAX);
                        if (step >= 10) {
                            IO.println("rank " + rank + " ends with "
                                    + yonder.world().allreduce(1L, ReduceOp.SUM) + " ranks");
                            return;
                        } else if (List.of(arguments).contains(rank + "@" + step)
                                && new File("crash" + rank + "@" + step).mkdir()) {
                            Runtime.getRuntime().halt(10 + rank);
                        }
                    } catch (YonderException e) {
                        if (e.code() != PEER_FAILED || !Boolean.parseBoolean(arguments[0])) {
                            IO.println("rank " + rank + " gives up");
                            return;
                        }
                        yonder.regroup(yonder.world().size(), Await.DEADLINE);
                    }
                }
            }
        }
    }

    private Command.Result run(String options, String... arguments) {
        return sandbox.start(Stream.of(
                                List.of(("run " + options).split(" ", -1)),
                                sandbox.program(Summer.class),
                                List.of(arguments))
                        .flatMap(List::stream)
                        .toList())
                .awaitExit();
    }

    @Test
    void shouldStartFailedRanksAgainAndCountTheirLastRuns() {
        Command.Result result =
                run("-n 3 --restart 2 --fail-fast", "true", "0@2", "2@6").succeeded();

        assertThat(result.out().lines())
                .containsExactlyInAnyOrder(
                        "rank 0 ends with 3 ranks", "rank 1 ends with 3 ranks", "rank 2 ends with 3 ranks");
        assertThat(result.err())
                .contains(
                        "yonder: rank 0 exited with status 10, and is started again",
                        "yonder: rank 2 exited with status 12, and is started again");
    }

    @Test
    void shouldStopRestartingAtTheLimit() {
        Command.Result result = run("-n 2 --restart 1 --fail-fast", "true", "1@2", "1@6");

        assertThat(result.exitCode()).isEqualTo(11);
        assertThat(result.err()).containsOnlyOnce("is started again");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void shouldStartTheJobAfreshWhenEveryRankHasFailed(int size) {
        assertThat(run("-n " + size + " --restart 2", "true", "0@0", "1@0")
                        .succeeded()
                        .out())
                .contains("rank 0 ends with " + size + " ranks");
    }

    @Test
    void shouldTellANewcomerThatTheJobDoesNotRegroup() {
        Command.Result result = run("-n 2 --restart 5", "false", "1@2");

        assertThat(result.exitCode()).isNotZero();
        assertThat(result.out()).isEqualTo("rank 0 gives up\n");
        assertThat(result.err()).doesNotContain("Connection refused");
        // Rank 0 may end before the launcher has seen the crash, and nothing is then started.
        assertThat(result.err().contains("is started again"))
                .isEqualTo(result.err().contains("did not call regroup"));
    }

    @Test
    void shouldRefuseANegativeCount() {
        Command.Result result = run("-n 2 --restart -1", "true");

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.err()).contains("--restart", "-1");
    }

    @Test
    void shouldWriteAPrivateKeyAndReplaceNone() throws IOException {
        Path file = sandbox.directory().resolve("my pool.key");
        sandbox.yonder("key", "my pool.key").succeeded();
        sandbox.yonder("key", "other.key").succeeded();
        String key = Files.readString(file);

        assertThat(key)
                .matches("[0-9a-f]{64}\n")
                .isNotEqualTo(Files.readString(sandbox.directory().resolve("other.key")));
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
        Command.Result again = sandbox.yonder("key", "my pool.key");
        assertThat(again.exitCode()).isOne();
        assertThat(again.err()).contains("my pool.key exists");
        assertThat(file).hasContent(key);
        assertThat(sandbox.yonder("key", "no/such.key").err()).contains("no/such.key");
    }
}
