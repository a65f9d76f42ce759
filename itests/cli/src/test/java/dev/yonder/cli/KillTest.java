package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Processes;
import dev.yonder.window.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** However a job ends, it leaves no process and no shared memory. */
final class KillTest extends SandboxTest {
    private final List<Path> mappedFiles = new ArrayList<>();
    private Command launcher;
    private List<ProcessHandle> ranks;
    private List<ProcessHandle> family;

    static final class Idler {
        static void main() throws InterruptedException {
            Yonder yonder = Yonder.join();
            Window _ = Window.allocate(yonder.world(), 1 << 20);
            yonder.world().barrier();
            IO.println("ready");
            new CountDownLatch(1).await();
        }
    }

    @BeforeEach
    void startJob() throws IOException {
        launcher = run("-n 2", Idler.class);
        launcher.awaitWhileRunning("both ranks are ready", () -> launcher.out().equals("ready\nready\n"));
        ranks = launcher.process().children().toList();
        family = launcher.family();
        for (ProcessHandle rank : ranks) {
            List<String> shared = Files.readAllLines(Path.of("/proc/" + rank.pid() + "/maps")).stream()
                    .filter(line -> line.matches("\\S+ rw.s .*"))
                    .toList();
            assertThat(shared).isNotEmpty().noneMatch(line -> line.contains("/SYSV"));
            shared.forEach(line -> mappedFiles.add(Path.of(line.split(" +", 6)[5])));
        }
    }

    @AfterEach
    void checkNothingIsLeft() {
        assertThat(mappedFiles).allSatisfy(file -> assertThat(file).doesNotExist());
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldEndTheRanksWhenTheLauncherIsKilled() {
        launcher.process().destroyForcibly();

        awaitAllEnded();
    }

    @Test
    void shouldEndTheRanksWhenTheLauncherIsTerminated() {
        Processes.freeze(ranks.getFirst());
        launcher.process().destroy();

        awaitAllEnded();
    }

    @Test
    void shouldEndTheLauncherWhenEveryRankIsKilled() {
        ranks.forEach(ProcessHandle::destroyForcibly);

        assertThat(launcher.awaitExit().exitCode()).isEqualTo(137);
        assertThat(launcher.err()).contains("rank 0 ended", "rank 1 ended", "signal 9");
    }

    @Test
    void shouldPruneLaterWhenAllAreKilledAtOnce() {
        family.forEach(Processes::freeze);
        family.forEach(ProcessHandle::destroyForcibly);
        awaitAllEnded();
        assertThat(sandbox.runtimeDirectory()).isNotEmptyDirectory();

        assertThat(sandbox.yonder("jobs", "--json").succeeded().out()).isEqualTo("[]\n");
    }

    private void awaitAllEnded() {
        Await.until("the job's processes end", () -> family.stream().allMatch(Processes::hasEnded));
    }
}
