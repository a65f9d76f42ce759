package dev.yonder.itests.offload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ShmDomainTest extends DomainContract {
    @Override
    String transport() {
        return "shm";
    }

    @Override
    Job startJob() {
        return Job.start(3);
    }

    @Test
    void shouldReachAllocatedBuffersOfAHostThatIsFrozen() {
        job.on(0, rank -> Probe.of(Kept.domain(rank), 100).ask("put", 90, 0, 0, 1));
        Processes.freeze(job.process(1));
        try {
            job.on(0, rank -> Probe.of(Kept.domain(rank), 100).ask("add", 90, 0, 0, 41));
        } finally {
            Processes.thaw(job.process(1));
        }
        assertThat(job.<Long>ask(1, rank -> Bytes.longAt(Kept.buffer(rank, 0), 0)))
                .isEqualTo(42);
    }

    @Test
    void shouldLoseNoAppendWhileTransportsAreSwapped() {
        String worker = job.ask(0, rank -> "" + Kept.worker(rank).info().id());
        whileAppending(0, "swaps", () -> {
            job.ctl("--worker", worker, "stop", "transport-shm");
            awaitTransport("tcp");
            job.ctl("update", "transport-tcp");
            job.ctl("--worker", worker, "start", "transport-shm");
            awaitTransport("shm");
        });
    }

    @Test
    void shouldLoseNoAppendAndLeakNothingInFiftyUpdates() {
        ProcessHandle worker =
                Kept.processOf(job.ask(0, rank -> Kept.worker(rank).info().pid()));
        // This may count the loader of an earlier update, which is collected later.
        long loaders = bundleLoaders(worker);
        whileAppending(
                1,
                "updates",
                () -> job.on(0, rank -> {
                    for (int update = 0; update < 50; update++) {
                        Kept.worker(rank).reload("rdmo");
                    }
                }));
        Await.until("the old plugins' loaders are collected", () -> bundleLoaders(worker) <= loaders);
    }

    private long bundleLoaders(ProcessHandle worker) {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        return job.sandbox()
                .startProgram(Map.of(), List.of(jcmd, "" + worker.pid(), "GC.class_histogram"))
                .awaitExit()
                .succeeded()
                .out()
                .lines()
                .filter(line -> line.endsWith("$BundleClassLoader"))
                .mapToLong(line -> Long.parseLong(line.strip().split("\\s+", -1)[1]))
                .findFirst()
                .orElseThrow();
    }

    private void awaitTransport(String name) {
        job.on(
                0,
                rank -> Await.until(
                        "commands go by " + name,
                        () -> Kept.worker(rank).transport().equals(name)));
    }
}
