package dev.yonder.services.dpu;

import dev.yonder.YonderException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An action that runs once, when each of several ranks has reached its step. If one rank fails first, all do. */
final class RankRendezvous {
    private final List<Step> steps;
    private final boolean blocking;
    private final Consumer<DpuRequest> action;
    private final Executor threads;
    // Under the set's lock.
    private final List<Step> arrived = new ArrayList<>();
    private @Nullable YonderException broken;

    /**
     * Makes the steps.
     *
     * @param blocking whether the ranks wait for the action; otherwise it gets another thread, and spares their queues
     * @param action is given the call that the steps belong to
     */
    RankRendezvous(
            List<RankQueue> queues, boolean parallel, boolean blocking, Executor threads, Consumer<DpuRequest> action) {
        this.blocking = blocking;
        this.action = action;
        this.threads = threads;
        steps = queues.stream().<Step>map(queue -> new Arrival(queue, parallel)).toList();
    }

    List<Step> steps() {
        return steps;
    }

    private final class Arrival extends Step {
        Arrival(RankQueue queue, boolean parallel) {
            super(queue, parallel);
        }

        @Override
        void run() {
            synchronized (queue.lock) {
                if (blocking) {
                    queue.block(this);
                } else {
                    spareQueue();
                }
                if (broken != null) {
                    end(broken);
                    return;
                }
                arrived.add(this);
                if (arrived.size() < steps.size()) {
                    return;
                }
            }
            if (blocking) {
                act();
            } else {
                threads.execute(() -> attempt(this::act));
            }
        }

        private void act() {
            action.accept(work());
            synchronized (queue.lock) {
                steps.forEach(step -> step.end(null));
            }
        }

        @Override
        void onEnd(@Nullable YonderException cause) {
            if (cause != null && broken == null) {
                broken = cause;
                arrived.forEach(step -> step.end(cause));
            }
        }
    }
}
