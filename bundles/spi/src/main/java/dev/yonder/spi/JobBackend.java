package dev.yonder.spi;

import dev.yonder.ErrorCode;
import java.io.IOException;
import java.util.Optional;
import org.osgi.annotation.versioning.ConsumerType;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A backend that runs jobs in this process: file requests, DPU jobs or plugin commands. Its kind is its job type, which
 * the service of that kind defines. Jobs reach it through the ring. When it is replaced, the core holds new jobs,
 * drains the started ones, and continues with the successor.
 *
 * @param <J> the job type
 */
@ConsumerType
public interface JobBackend<J> extends Backend {
    /** {@return the job type} */
    Class<J> jobType();

    /**
     * As {@link #unavailableReason()}, for a backend whose availability depends on its settings. The core calls this
     * one, without the progress lock.
     *
     * @param context this rank's settings, and the callback that wakes the core
     * @return the reason, which {@code yonder info} shows
     */
    default Optional<String> unavailableReason(BackendContext context) {
        return unavailableReason();
    }

    /**
     * Opens it for this rank, once, when it is first needed or an operator asks about it. The caller does not hold the
     * progress lock, so it may block briefly.
     *
     * @param context this rank's settings, and the callback that wakes the core
     * @return the runner, which the core closes
     * @throws IOException if it cannot run; the text tells users why
     */
    Runner<J> open(BackendContext context) throws IOException;

    /**
     * An open job backend. The threading rules of {@link Pollable} apply to all its methods: the caller holds the
     * progress lock, and no call may block. While it has no job, it is polled only in thorough progress cycles, and is
     * not armed.
     *
     * @param <J> the job type
     */
    @ConsumerType
    interface Runner<J> extends Pollable {
        /**
         * Starts a job, or returns false to be offered it again later. A started job must be completed exactly once.
         *
         * @param job owned by the service; the backend may use it, and its memory, until it completes it
         * @param completion the callback that completes this job
         * @return whether it took the job
         */
        boolean start(J job, Completion completion);

        /** Called after each series of starts, cancels or recalls, so that the backend can submit them together. */
        default void flush() {}

        /**
         * Requests that a started job end early, if it can. The job must still be completed exactly once.
         *
         * @param job owned by the service; the backend may use it, and its memory, until it completes it
         */
        default void cancel(J job) {}

        /**
         * Called when a started job's route is moving to another backend, and is waiting for this job. The runner may
         * finish the job, or return it with {@link Completion#handBack}.
         *
         * @param job owned by the service; the backend may use it, and its memory, until it completes it
         */
        default void recall(J job) {}
    }

    /**
     * Completes one job. Any thread may call it, with or without the progress lock. Afterwards the backend must use
     * neither this object nor the job and its memory.
     */
    @ProviderType
    interface Completion {
        /**
         * Completes the job with a result whose meaning the job type defines.
         *
         * @param result as the job type defines it
         */
        void succeed(long result);

        /**
         * Completes the job with a failure. The core builds the exception, so that none pins the backend's classes.
         *
         * @param code the kind of failure
         * @param text the cause and the values, in words
         */
        void fail(ErrorCode code, String text);

        /**
         * Returns the job to the front of its route, to be started again by whichever backend then serves it. Only for
         * job types that keep their own progress.
         *
         * @return false if the core has abandoned the job; the backend must then still finish it
         */
        default boolean handBack() {
            return false;
        }
    }
}
