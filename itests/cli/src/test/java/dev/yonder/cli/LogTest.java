package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Job;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What an operator is told about backends. */
final class LogTest {
    private static final String TIME = "(?m)^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z";

    @Test
    void shouldLogJoinsAndEveryKindOfSwap() {
        try (BusyJob busy = new BusyJob("--set", "log.level=info")) {
            Job job = busy.job;
            job.ctl("--rank", "1", "stop", "transport-shm");
            job.ctl("--rank", "1", "start", "transport-shm");
            job.ctl("--rank", "1", "update", "storage-threads");
            job.ctl("--rank", "1", "uninstall", "dpu-soft");

            for (String text : List.of(
                    "rank 0: info: rank 0 has joined the job test of 2 ranks",
                    "rank 0: info: rank 0 moves .*to tcp for rank 1",
                    "rank 0: info: rank 0 moves from tcp to shm for rank 1",
                    "rank 1: info: rank 1 has stopped transport-shm",
                    "rank 1: info: rank 1 has started transport-shm",
                    "rank 1: info: rank 1 has updated storage-threads .* to storage-threads",
                    "rank 1: info: rank 1 has uninstalled dpu-soft")) {
                Pattern line = Pattern.compile(TIME + " yonder: " + text);
                job.launcher()
                        .awaitWhileRunning(
                                "the log has " + text,
                                () -> line.matcher(job.launcher().err()).find());
            }
            assertThat(job.launcher().err()).doesNotContain(": warn: ");
        }
    }

    @Test
    void shouldSayWhichBackendServesAndWarnWhenTheLastOneStops() {
        try (BusyJob busy = new BusyJob()) {
            Job job = busy.job;
            assertThat(Stream.of("transport-shm", "transport-tcp", "dpu-upmem", "core"))
                    .map(name -> busy.bundle(name).getFirst().get("backend").getAsString())
                    .containsExactly("serving", "ready", "unavailable", "");
            assertThat(busy.bundle("dpu-upmem").getFirst().get("why").getAsString())
                    .contains("libdpu");

            assertThat(stop(job, "dpu-soft") + stop(job, "transport-shm")).isEmpty();
            assertThat(busy.bundle("transport-tcp"))
                    .allMatch(row -> row.get("backend").getAsString().equals("serving"));
            assertThat(stop(job, "transport-tcp"))
                    .contains("warning: rank 1: tcp was the last transport backend, and was in use");
            job.ctl("start", "transport-tcp");

            busy.awaitTraffic();
            job.launcher()
                    .awaitWhileRunning(
                            "the log warns", () -> job.launcher().err().contains("rank 1: warn: rank 1 has lost"));
        }
    }

    private static String stop(Job job, String name) {
        return job.beginCtl("--rank", "1", "stop", name).awaitExit().succeeded().err();
    }
}
