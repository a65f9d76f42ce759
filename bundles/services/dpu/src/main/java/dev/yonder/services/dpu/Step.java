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

    private @Nullable DpuRequest work;
    private boolean sparesQueue;
    /** Also read without the lock. */
    private volatile boolean ended;

    private @Nullable YonderException failure;
    private @Nullable YonderException refusal;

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

    final void joinWork(DpuRequest whole) {
        work = whole;
    }

    /** From now on a failure goes to the caller alone. */
    final void spareQueue() {
        sparesQueue = true;
    }

    final @Nullable YonderException failure() {
        return failure;
    }

    final DpuRequest work() {
        return Objects.requireNonNull(work);
    }

    final boolean hasEnded() {
        return ended;
    }

    /** Has it fail in its turn without running, for its caller alone. */
    final void refuse(YonderException cause) {
        refusal = cause;
    }

    /** Notes that a caller has been told of the failure. */
    final void reportFailure(Object caller) {
        if (failure != null && work().place != DpuRequest.AT_ONCE) {
            work().allocation.losses.told(failure, caller, queue.rank);
            if (!sparesQueue) {
                queue.reported(failure);
            }
        }
    }

    final void start() {
        if (refusal == null) {
            attempt(this::run);
        } else {
            spareQueue();
            end(refusal);
        }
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
                work().allocation.losses.add(cause, work().caller, queue.rank);
                queue.fail(cause);
            } else if (cause != null && work().place != DpuRequest.AT_ONCE) {
                work().allocation.losses.add(cause);
            }
            onEnd(cause);
            queue.ended(this);
            work().stepEnded();
        }
    }
}
