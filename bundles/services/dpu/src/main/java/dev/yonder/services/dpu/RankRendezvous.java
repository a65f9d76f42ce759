package dev.yonder.services.dpu;

import dev.yonder.YonderException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs an action once, when each of several ranks has reached its job. If one of the jobs fails first, they all fail. */
final class RankRendezvous {
    final List<RankJob> jobs;
    private final boolean blocking;
    private final Consumer<DpuRequest> action;

    // Guarded by the set's lock.
    private final List<RankJob> arrived = new ArrayList<>();
    private @Nullable YonderException firstFailure;

    /**
     * Makes one job for each of the group's ranks.
     *
     * @param blocking whether the ranks wait for the action; otherwise it runs on another thread, and cannot fail their queues
     * @param action takes the request that the jobs belong to
     */
    RankRendezvous(AbstractGroup group, boolean parallel, boolean blocking, Consumer<DpuRequest> action) {
        this.blocking = blocking;
        this.action = action;
        jobs = group.queues().stream()
                .<RankJob>map(queue -> new Arrival(queue, parallel))
                .toList();
    }

    private final class Arrival extends RankJob {
        Arrival(RankQueue queue, boolean parallel) {
            super(queue, parallel);
        }

        @Override
        void run() {
            synchronized (queue.lock) {
                if (blocking) {
                    queue.blockers.add(this);
                } else {
                    failsAlone = true;
                }
                if (firstFailure != null) {
                    end(firstFailure);
                    return;
                }
                arrived.add(this);
                if (arrived.size() < jobs.size()) {
                    return;
                }
            }
            if (blocking) {
                runAction();
            } else {
                request().allocation.threads.execute(() -> attempt(this::runAction));
            }
        }

        private void runAction() {
            action.accept(request());
            synchronized (queue.lock) {
                jobs.forEach(job -> job.end(null));
            }
        }

        @Override
        void onEnd(@Nullable YonderException cause) {
            if (cause != null && firstFailure == null) {
                firstFailure = cause;
                arrived.forEach(job -> job.end(cause));
            }
        }
    }
}
