package dev.yonder.core.backend;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import java.io.IOException;

/** One open job backend, which any number of routes share. The caller holds the progress lock. */
final class JobRunner<J> {
    final JobBackend<J> backend;
    final String name;
    final int priority;
    final JobBackend.Runner<J> runner;
    final int descriptor;
    /** Jobs started and not yet ended, on all routes. Whoever waits for the drain reads it. */
    volatile int running;
    /** Whether it has started jobs since its last flush. */
    boolean unflushed;
    /** Whether it refused a job in the last cycle. */
    boolean refused;

    boolean armed;

    /** Whether it is being removed, and only finishes its jobs. */
    boolean leaving;

    /** The caller does not hold the progress lock. */
    JobRunner(JobBackend<J> backend, BackendContext context) throws IOException {
        this.backend = backend;
        name = backend.name();
        priority = backend.priority();
        runner = backend.open(context);
        descriptor = runner.descriptor();
    }

    /** Counts jobs that have started, or ended if negative. */
    void count(int jobs) {
        int now = running;
        running = now + jobs;
    }
}
