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

/** Calls the newest version of one backend's driver, through the ring. Off the role; thread-safe. */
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

    /** Returns only once the driver is done with the call's arguments, interrupt or not. */
    void run(Consumer<DpuDriver> call) {
        DpuJob job = new DpuJob(call);
        Promise<Boolean> routed = new Promise<>(progress);
        route.submit(job, routed.completion(_ -> true));
        try {
            routed.join();
        } catch (YonderException e) {
            // A call that outlasts its backend's removal still ends, and its outcome is known here.
            if (e.code() != ErrorCode.OUTCOME_UNKNOWN) {
                throw e;
            }
        }
        job.join();
    }

    <T> T ask(Function<DpuDriver, T> question) {
        AtomicReference<T> answer = new AtomicReference<>();
        run(driver -> answer.set(question.apply(driver)));
        return Objects.requireNonNull(answer.get());
    }

    /** Fails the calls that wait for a successor. */
    void giveUpWaiting() {
        if (!isPresent()) {
            route.cancel(_ -> true, new Fault(ErrorCode.NO_BACKEND, "DPU backend " + name + " has been removed"));
        }
    }
}
