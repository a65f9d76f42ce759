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

    /** The request that it belongs to, which sets this before the job is queued. */
    @Nullable
    DpuRequest work;
    /** Whether a failure goes to the caller alone, and the queue goes on. */
    boolean sparesQueue;
    /** If this is set, the job waits in the queue as usual, and then fails with it without running or failing the queue. */
    @Nullable
    YonderException refusal;
    /** Only {@link #end} writes this. */
    @Nullable
    YonderException failure;
    /** This is also read without the lock. */
    private volatile boolean ended;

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

    final DpuRequest work() {
        return Objects.requireNonNull(work);
    }

    final boolean hasEnded() {
        return ended;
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
            sparesQueue = true;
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
