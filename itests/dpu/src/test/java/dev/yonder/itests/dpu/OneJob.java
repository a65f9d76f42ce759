package dev.yonder.itests.dpu;

import dev.yonder.harness.Job;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;

/** Tests that share a job of one rank, and get a new {@link Rig} each. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class OneJob {
    private final Target target;
    Job job;

    OneJob(Target target) {
        this.target = target;
    }

    Job start() {
        return Job.start(1);
    }

    /** Not before all, where a skip would go unreported. */
    @BeforeEach
    void startJobOnce() {
        if (job == null) {
            job = start();
        }
    }

    @AfterAll
    void endJob() {
        try (Job started = job) {
            if (started != null) {
                started.finish().succeeded();
            }
        }
    }

    final void check(Rig.Check check) {
        Rig.check(job, target, check);
    }
}
