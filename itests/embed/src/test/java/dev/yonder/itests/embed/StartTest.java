package dev.yonder.itests.embed;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Sandbox;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code Yonder.Builder.start}. */
class StartTest {
    @Test
    void shouldMakeANewMemberEachTime() {
        Yonder.Builder builder = Yonder.builder();
        try (Yonder second = builder.start()) {
            Yonder first = builder.start();
            first.world().send(longs(1), 0, 0);
            second.world().send(longs(2), 0, 0);
            assertThat(longAt(second.world().receive(longs(0), 0, 0).data(), 0)).isEqualTo(2);
            assertThat(longAt(first.world().receive(longs(0), 0, 0).data(), 0)).isEqualTo(1);

            first.close();

            assertFails(CLOSED, first::world);
            assertThat(second.world().allreduce(7, SUM)).isEqualTo(7);
        }
    }

    @Test
    void shouldTakeNoJobSettingFromTheEnvironmentOrTheSystemProperties() {
        try (Sandbox sandbox = new Sandbox()) {
            List<String> line = new ArrayList<>(List.of("run", "-n", "2", "--jvm-option=-Dyonder.job.size=2"));
            line.addAll(sandbox.program(Sizes.class));

            assertThat(sandbox.start(line).awaitExit().succeeded().out().lines())
                    .containsExactly("started 1, joined 2", "started 1, joined 2");
        }
    }

    /** A launched rank that starts a member of its own before it joins. */
    public static final class Sizes {
        private Sizes() {}

        public static void main(String[] arguments) {
            try (Yonder started = Yonder.builder().start();
                    Yonder joined = Yonder.join()) {
                System.out.println("started " + started.world().size() + ", joined "
                        + joined.world().size());
            }
        }
    }
}
