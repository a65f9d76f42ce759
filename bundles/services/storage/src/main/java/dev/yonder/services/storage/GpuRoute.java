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

/** The way to the one backend that holds some GPU buffers, whichever version of it is active. Thread-safe. */
final class GpuRoute {
    final JobRoute<StorageJob> jobs;
    final AtomicInteger buffers = new AtomicInteger();
    private final Progress engine;
    private final Fault gone;
    /** Whether a job has waited out the grace period, so that the next need not. */
    private volatile boolean waitedInVain;

    GpuRoute(Progress engine, String backend, JobRoute<StorageJob> jobs) {
        this.engine = engine;
        this.jobs = jobs;
        gone = new Fault(ErrorCode.BACKEND_GONE, "the backend " + backend + ", which holds this GPU buffer, is gone");
    }

    /** Returns the route for a new job, or throws {@code BACKEND_GONE}. */
    JobRoute<StorageJob> checked() {
        if (waitedInVain) {
            if (jobs.backend().isEmpty()) {
                throw gone.exception();
            }
            waitedInVain = false;
        }
        return jobs;
    }

    /** Returns what a job's failure means for its buffer. */
    Fault explain(Fault fault) {
        if (fault.code() != ErrorCode.NO_BACKEND) {
            return fault;
        }
        waitedInVain = true;
        return gone;
    }

    /** Runs a job, and waits through interrupts, since it uses the caller's memory. */
    long call(GpuJob job) {
        Promise<Long> result = new Promise<>(engine);
        checked().submit(job, result.completion(Long::valueOf));
        try {
            return result.join();
        } catch (YonderException e) {
            throw explain(Fault.of(e)).exception();
        }
    }

    /** Runs a job if its backend is here. Otherwise it is left for a backend that comes within the grace period. */
    void callIfServed(GpuJob job) {
        if (jobs.backend().isPresent()) {
            call(job);
        } else {
            jobs.submit(job, new Promise<Long>(engine).completion(Long::valueOf));
        }
    }
}
