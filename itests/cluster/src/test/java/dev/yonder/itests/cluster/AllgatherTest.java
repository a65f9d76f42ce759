package dev.yonder.itests.cluster;

import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.cluster.Programs.join;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import dev.yonder.window.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Ranks inside another framework, whose allgather here goes through files. */
class AllgatherTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    /** Takes its rank. Joins three times: twice well, and in between with a setting that rank 1 cannot meet. */
    static final class Guest {
        private final Thread own = Thread.currentThread();
        private int rank;
        private int calls;

        void main(String[] arguments) {
            rank = Integer.parseInt(arguments[0]);
            work();
            YonderException refusal = assertFails(
                    rank == 1 ? ErrorCode.INVALID_ARGUMENT : ErrorCode.PEER_FAILED,
                    builder().set("job.interface", rank == 1 ? "ib0" : "eth0")::join);
            assertThat(refusal).hasMessageContaining("job.interface is 'ib0'");
            assertThat(refusal.peer().orElse(1)).isOne();
            work();
        }

        private void work() {
            try (Yonder yonder = builder().join();
                    Window window = Window.allocate(yonder.world(), Long.BYTES)) {
                int next = (rank + 1) % Hosts.COUNT;
                window.fence();
                window.put(Bytes.longs(rank), next, 0);
                window.fence();
                IO.println(yonder.world().rank() + " got " + Bytes.longAt(window.memory(), 0) + " by "
                        + yonder.world().transportTo(next));
            }
        }

        private Yonder.Builder builder() {
            return Yonder.builder().allgather(rank, Hosts.COUNT, this::exchange);
        }

        private List<byte[]> exchange(byte[] mine) throws IOException {
            assertThat(Thread.currentThread()).isSameAs(own);
            Files.move(Files.write(Path.of("draft" + rank), mine), Path.of(++calls + "." + rank));
            List<byte[]> all = new ArrayList<>();
            for (int peer = 0; peer < Hosts.COUNT; peer++) {
                Path theirs = Path.of(calls + "." + peer);
                Await.until(theirs + " is written", () -> Files.exists(theirs));
                all.add(Files.readAllBytes(theirs));
            }
            assertThat(all).allMatch(block -> block.length == mine.length);
            return all;
        }
    }

    /** No interface is named, so the ranks must pass over the bridge that every host has at one address. */
    @Test
    void shouldJoinAcrossHostsAndFailTogether() {
        try (Hosts hosts = new Hosts()) {
            List<String> exec = join(List.of("exec"), sandbox.program(Guest.class));
            List<Command> ranks = IntStream.range(0, Hosts.COUNT)
                    .mapToObj(host -> hosts.yonder(sandbox, host, Map.of(), join(exec, List.of("" + host))))
                    .toList();

            assertThat(ranks)
                    .map(rank -> rank.awaitExit().succeeded().out())
                    .containsExactly(
                            "0 got 2 by tcp\n".repeat(2), "1 got 0 by tcp\n".repeat(2), "2 got 1 by tcp\n".repeat(2));
        }
    }

    static final class Misuser {
        static void main() {
            IOException broken = new IOException("the framework is down");
            assertThat(refusal(ErrorCode.PEER_FAILED, 0, 2, _ -> {
                        throw broken;
                    }))
                    .hasCause(broken);
            assertThat(refusal(ErrorCode.INVALID_ARGUMENT, 0, 2, List::of)).hasMessageContaining("must give 2 blocks");
            assertThat(refusal(ErrorCode.INVALID_ARGUMENT, 0, 2, mine -> List.of(mine, mine)))
                    .hasMessageContaining("rank 0 of 2 at place 1");
            assertThat(refusal(ErrorCode.INVALID_ARGUMENT, 2, 2, List::of)).hasMessageContaining("job.rank is '2'");
            try (Yonder alone = Yonder.builder().allgather(0, 1, List::of).join()) {
                IO.println(alone.world().size());
            }
        }

        private static YonderException refusal(ErrorCode code, int rank, int size, Yonder.Allgather allgather) {
            return assertFails(code, Yonder.builder().allgather(rank, size, allgather)::join);
        }
    }

    @Test
    void shouldRefuseAnAllgatherThatThrowsOrAnswersWrongly() {
        Command misuser = sandbox.start(join(List.of("exec"), sandbox.program(Misuser.class)));

        assertThat(misuser.awaitExit()).isEqualTo(new Command.Result(0, "1\n", ""));
    }
}
