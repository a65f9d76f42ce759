package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Yonder programs that a rank starts, and that inherit its environment. */
final class ChildTest extends SandboxTest {
    private static final String YONDER = Checkout.root().resolve("yonder").toString();

    /** A shell that stays between a process and the command that it starts. */
    private static final List<String> WRAPPER = List.of("sh", "-c", "\"$@\"; exit $?", "sh");

    static final class Tool {
        static void main() {
            try (Yonder yonder = Yonder.join()) {
                IO.println("a tool of " + yonder.world().size());
            }
        }
    }

    /** Rank 1 runs the command in its arguments while it is in the job. */
    static final class Parent {
        static void main(String[] command) throws IOException, InterruptedException {
            try (Yonder yonder = Yonder.join()) {
                if (yonder.world().rank() == 1) {
                    assertThat(new ProcessBuilder(command).inheritIO().start().waitFor())
                            .isZero();
                }
                yonder.world().barrier();
            }
        }
    }

    /** Rank 1 runs the command before it joins. */
    static final class EarlyParent {
        static void main(String[] command) throws IOException, InterruptedException {
            if (System.getenv("YONDER_RANK").equals("1")) {
                assertThat(new ProcessBuilder(command).inheritIO().start().waitFor())
                        .isZero();
            }
            Yonder.join().close();
        }
    }

    @Test
    void shouldRunAPlainProgramAloneEvenBeforeItsParentJoins() {
        Command job = run("-n 2", EarlyParent.class, java(Tool.class).toArray(String[]::new));

        assertThat(job.awaitExit()).isEqualTo(new Result(0, "a tool of 1\n", ""));
    }

    @Test
    void shouldGiveANestedJobItsOwnPlaces() {
        List<String> nested = joined(List.of(YONDER, "run", "-n", "2"), sandbox.program(Tool.class));

        assertThat(run("-n 2 --job outer", Parent.class, nested.toArray(String[]::new))
                        .awaitExit())
                .isEqualTo(new Result(0, "a tool of 2\n".repeat(2), ""));
    }

    @Test
    void shouldRunExecAloneBelowAWrappedExec() {
        List<String> exec = List.of(YONDER, "exec");

        assertToolRunsAlone(
                joined(exec, sandbox.program(EarlyParent.class)), joined(exec, sandbox.program(Tool.class)));
    }

    @Test
    void shouldRunAProgramAloneBelowAWrappedPlainRank() {
        assertToolRunsAlone(java(Parent.class), java(Tool.class));
    }

    /** The ranks also have the variables of Slurm and PMIx, which their size overrides. */
    private void assertToolRunsAlone(List<String> rank, List<String> tool) {
        List<Command> ranks = new ArrayList<>();
        for (Map<String, String> place : sandbox.rankEnvironments(2)) {
            Map<String, String> environment = new HashMap<>(place);
            environment.putAll(Map.of("SLURM_STEP_NUM_TASKS", "2", "PMIX_NAMESPACE", "a b", "PMIX_RANK", "1"));
            ranks.add(sandbox.startProgram(environment, joined(joined(WRAPPER, rank), joined(WRAPPER, tool))));
        }

        assertThat(ranks.get(1).awaitExit()).isEqualTo(new Result(0, "a tool of 1\n", ""));
        assertThat(ranks.get(0).awaitExit()).isEqualTo(new Result(0, "", ""));
    }

    private static List<String> joined(List<String> first, List<String> second) {
        List<String> all = new ArrayList<>(first);
        all.addAll(second);
        return all;
    }
}
