package dev.yonder.itests.offload;

import dev.yonder.harness.Job;
import org.junit.jupiter.api.Test;

class TcpDomainTest extends DomainContract {
    @Override
    String transport() {
        return "tcp";
    }

    @Override
    Job startJob() {
        return Job.start(3, "--transport", "tcp");
    }

    @Test
    void shouldLoseNoAppendWhileTheOnlyTransportIsUpdated() {
        String worker = job.ask(0, rank -> "" + Kept.worker(rank).info().id());
        whileAppending(0, "update", () -> job.ctl("--worker", worker, "update", "transport-tcp"));
    }
}
