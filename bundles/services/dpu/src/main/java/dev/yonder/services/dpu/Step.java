package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One rank's part of a call. It ends once: when it has run, or unstarted when its queue fails. State is under the set's lock. */
abstract class Step {
    final RankQueue queue;
    /** Whether it may run beside the DPUs. */
    final boolean parallel;

    private @Nullable Work work;
    private boolean sparesQueue;
    private boolean ended;
    private @Nullable YonderException failure;

    Step(RankQueue queue, boolean parallel) {
        this.queue = queue;
        this.parallel = parallel;
    }

    /** Returns a step that is over when its action is. */
    static Step of(RankQueue queue, boolean parallel, Runnable action) {
        return new Step(queue, parallel) {
            @Override
            void run() {
                action.run();
                end(null);
            }
        };
    }

    /** Without the lock: does the work, and has {@link #end} called now or later. A throw ends it. */
    abstract void run();

    /** Hears of the ending, before the queue goes on. */
    void onEnd(@Nullable YonderException cause) {}

    final void joinWork(Work whole) {
        work = whole;
    }

    /** From now on a failure goes to the caller alone. */
    final void spareQueue() {
        sparesQueue = true;
    }

    final @Nullable YonderException failure() {
        return failure;
    }

    /** Returns the {@link Work#place} of its call. */
    final long place() {
        return Objects.requireNonNull(work).place;
    }

    /** Notes that the caller has been told of the failure. */
    final void reportFailure() {
        if (failure != null && !sparesQueue) {
            queue.reported(failure);
        }
    }

    final void start() {
        attempt(this::run);
    }

    /** Ends the step if the action throws. */
    final void attempt(Runnable action) {
        try {
            action.run();
        } catch (YonderException e) {
            end(e);
        } catch (RuntimeException | Error e) {
            YonderException broken = new YonderException(ErrorCode.DEVICE_FAILED, "a DPU job threw " + e);
            broken.initCause(e);
            end(broken);
        }
    }

    /** Any thread. */
    final void end(@Nullable YonderException cause) {
        synchronized (queue.lock) {
            if (ended) {
                return;
            }
            ended = true;
            failure = cause;
            if (cause != null && !sparesQueue) {
                queue.fail(cause);
            }
            onEnd(cause);
            queue.ended(this);
            Objects.requireNonNull(work).stepEnded();
        }
    }
}
