package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One rank's part of a call. It ends once: after it has run, or when its queue fails. The set's lock guards its state. */
abstract class RankJob {
    final RankQueue queue;
    /** Whether it may run beside the DPUs. */
    final boolean parallel;

    /** The request that it belongs to, which sets this before the job is queued. */
    @Nullable
    DpuRequest request;
    /** Whether a failure goes to the caller alone, and the queue goes on. */
    boolean failsAlone;
    /** If this is set, the job waits in the queue as usual, and then fails with it without running or failing the queue. */
    @Nullable
    YonderException refusal;
    /** Only {@link #end} writes this. */
    @Nullable
    YonderException failure;
    /** Only {@link #end} writes this. It is also read without the lock. */
    volatile boolean ended;

    RankJob(RankQueue queue, boolean parallel) {
        this.queue = queue;
        this.parallel = parallel;
    }

    /** Returns a job that ends when the action returns. */
    static RankJob of(RankQueue queue, boolean parallel, Runnable action) {
        return new RankJob(queue, parallel) {
            @Override
            void run() {
                action.run();
                end(null);
            }
        };
    }

    /** Does the work, and calls {@link #end} now or later. An exception ends the job. Caller must not hold the set's lock. */
    abstract void run();

    /** Called when the job ends, before the queue starts the next one. */
    void onEnd(@Nullable YonderException cause) {}

    final DpuRequest request() {
        return Objects.requireNonNull(request);
    }

    /** Records that the failure has been reported to a caller. */
    final void reportFailure(Object caller) {
        if (failure != null && request().sequence != DpuRequest.INLINE) {
            request().allocation.failures.markReported(failure, caller, queue.rank);
            if (!failsAlone) {
                queue.reported(failure);
            }
        }
    }

    final void start() {
        if (refusal == null) {
            attempt(this::run);
        } else {
            failsAlone = true;
            end(refusal);
        }
    }

    /** Runs the action, and fails the job if it throws. */
    final void attempt(Runnable action) {
        try {
            action.run();
        } catch (YonderException e) {
            end(e);
        } catch (RuntimeException | Error e) {
            YonderException failed = new YonderException(ErrorCode.DEVICE_FAILED, "a DPU job threw " + e);
            failed.initCause(e);
            end(failed);
        }
    }

    /** Ends the job, unless it has ended. A null cause means success. Any thread may call this. */
    final void end(@Nullable YonderException cause) {
        synchronized (queue.lock) {
            if (ended) {
                return;
            }
            ended = true;
            failure = cause;
            request().allocation.counts.end(0);
            if (cause != null) {
                request().allocation.counts.fail(cause.code(), String.valueOf(cause.getMessage()));
            }
            if (cause != null && !failsAlone) {
                request().allocation.failures.add(cause, request().caller, queue.rank);
                queue.fail(cause);
            } else if (cause != null && request().sequence != DpuRequest.INLINE) {
                request().allocation.failures.add(cause);
            }
            onEnd(cause);
            queue.ended(this);
            request().jobEnded();
        }
    }
}
