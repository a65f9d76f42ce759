package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.spi.storage.GpuJob;
import dev.yonder.spi.storage.StorageJob;
import java.util.concurrent.atomic.AtomicInteger;

/** The job route to the backend that holds some GPU buffers, whichever version of it is active. Thread-safe. */
final class GpuRoute {
    final JobRoute<StorageJob> jobs;
    final AtomicInteger buffers = new AtomicInteger();
    private final Progress engine;
    private final Fault gone;
    /** Whether a job has waited the whole grace period for the backend. Later jobs then fail at once. */
    private volatile boolean backendMissing;

    GpuRoute(Progress engine, String backend, JobRoute<StorageJob> jobs) {
        this.engine = engine;
        this.jobs = jobs;
        gone = new Fault(ErrorCode.BACKEND_GONE, "the backend " + backend + ", which holds this GPU buffer, is gone");
    }

    /** Returns the route for a new job, or throws {@code BACKEND_GONE}. */
    JobRoute<StorageJob> checked() {
        if (backendMissing) {
            if (jobs.backend().isEmpty()) {
                throw gone.exception();
            }
            backendMissing = false;
        }
        return jobs;
    }

    /** Replaces {@code NO_BACKEND} by {@code BACKEND_GONE}, and remembers that the backend is missing. */
    Fault explain(Fault fault) {
        if (fault.code() != ErrorCode.NO_BACKEND) {
            return fault;
        }
        backendMissing = true;
        return gone;
    }

    /** Runs a job and waits for it. It ignores interrupts, because the job uses the caller's memory. */
    long call(GpuJob job) {
        Promise<Long> result = new Promise<>(engine);
        checked().submit(job, result.completion(Long::valueOf));
        try {
            return result.join();
        } catch (YonderException e) {
            throw explain(Fault.of(e)).exception();
        }
    }

    /** Runs a job if its backend is active. Otherwise it queues the job for the grace period, and does not wait. */
    void callIfServed(GpuJob job) {
        if (jobs.backend().isPresent()) {
            call(job);
        } else {
            jobs.submit(job, new Promise<Long>(engine).completion(Long::valueOf));
        }
    }
}
