package dev.yonder.itests.offload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** A domain on one host, in which a process is stopped for longer than every limit. */
class PausedMemberTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    @Test
    void shouldWaitForAPausedWorkerAndForAPluginThatNeedsAPausedHost() {
        try (Job job = Job.start(2, "--set", "core.timeout=" + TIMEOUT.toSeconds() + "s")) {
            job.onAll(rank -> {
                Kept.connect(rank);
                Kept.startWorker(rank);
                Kept.startDomain(rank);
            });
            ProcessHandle worker =
                    Kept.processOf(job.ask(1, rank -> Kept.worker(rank).info().pid()));

            job.on(0, rank -> rank.keep("probe", Probe.of(Kept.domain(rank), 90)));

            Processes.freeze(worker);
            Processes.freeze(job.process(1));
            try {
                job.on(0, rank -> {
                    // Buffer 1 is not mapped, so the plugin waits for its host.
                    Request<String> put =
                            rank.keep("put", Probe.of(Kept.domain(rank), 100).send("put", 90, 1, 0, 42));
                    Request<String> asked =
                            rank.keep("asked", rank.kept("probe", Probe.class).send("members"));
                    assertThat(Await.within(TIMEOUT.multipliedBy(3), () -> put.isDone() || asked.isDone()))
                            .isFalse();
                });
            } finally {
                Processes.thaw(worker);
                Processes.thaw(job.process(1));
            }

            job.on(0, rank -> {
                rank.kept("put", Request.class).await();
                assertThat(rank.kept("asked", Request.class).await()).isEqualTo("90 of [90, 100]");
            });
            assertThat(job.<Long>ask(1, rank -> Bytes.longAt(Kept.buffer(rank, 1), 0)))
                    .isEqualTo(42);
            assertThat(job.finish().succeeded().err()).contains("waits for member 90");
        }
    }
}
