package dev.yonder.services.dpu;

import dev.yonder.YonderException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An action that runs once, when each of several ranks has reached its step. If one rank fails first, all do. */
final class RankRendezvous {
    final List<Step> steps;
    private final boolean blocking;
    private final Consumer<DpuRequest> action;

    // Under the set's lock.
    private final List<Step> arrived = new ArrayList<>();
    private @Nullable YonderException broken;

    /**
     * Makes the steps.
     *
     * @param blocking whether the ranks wait for the action; otherwise it gets another thread, and spares their queues
     * @param action is given the call that the steps belong to
     */
    RankRendezvous(AbstractGroup group, boolean parallel, boolean blocking, Consumer<DpuRequest> action) {
        this.blocking = blocking;
        this.action = action;

        steps = group.queues().stream()
                .<Step>map(queue -> new Arrival(queue, parallel))
                .toList();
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
                    sparesQueue = true;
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
                work().allocation.threads.execute(() -> attempt(this::act));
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
