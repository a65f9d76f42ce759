package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Lease;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.spi.dpu.DpuDriver;
import dev.yonder.spi.dpu.DpuJob;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;

/** Calls the newest version of a backend's driver through the ring. Thread-safe; caller must not hold the progress lock. */
final class DriverClient {
    final String name;
    private final Progress progress;
    private final JobRoute<DpuJob> route;

    DriverClient(Lease lease, String name) {
        this.name = name;
        progress = lease.progress();
        route = lease.backends().routeFor(DpuJob.class, name);
    }

    boolean isPresent() {
        return route.backend().isPresent();
    }

    /** Returns only when the driver no longer uses the call's arguments. It ignores interrupts. */
    void run(Consumer<DpuDriver> call) {
        DpuJob job = new DpuJob(call);
        Promise<Boolean> routed = new Promise<>(progress);
        route.submit(job, routed.completion(_ -> true));
        try {
            routed.join();
        } catch (YonderException e) {
            // A call that is still running when its backend is removed does end, and the job has its outcome.
            if (e.code() != ErrorCode.OUTCOME_UNKNOWN) {
                throw e;
            }
        }
        job.join();
    }

    <T> T callDriver(Function<DpuDriver, T> call) {
        AtomicReference<T> answer = new AtomicReference<>();
        run(driver -> answer.set(call.apply(driver)));
        return Objects.requireNonNull(answer.get());
    }

    /** Fails the calls that wait for a successor. */
    void cancelWaitingCalls() {
        if (!isPresent()) {
            route.cancel(_ -> true, new Fault(ErrorCode.NO_BACKEND, "DPU backend " + name + " has been removed"));
        }
    }
}
