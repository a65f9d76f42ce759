package dev.yonder.spi;

import dev.yonder.ErrorCode;
import java.io.IOException;
import java.util.Optional;
import org.osgi.annotation.versioning.ConsumerType;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A backend that runs jobs in this process: file requests, DPU jobs or plugin commands. Its kind is its job type, which
 * the service of that kind defines. Jobs reach it through the ring. When it is replaced, the core holds new jobs, lets
 * the started ones end, and goes on with the successor.
 *
 * @param <J> the job type
 */
@ConsumerType
public interface JobBackend<J> extends Backend {
    /** {@return the job type} */
    Class<J> jobType();

    /**
     * As {@link #unavailableReason()}, for a backend whose settings have a say. The core calls this one.
     *
     * @param context this rank's settings, and the way to wake the core
     * @return the reason, which {@code yonder info} shows
     */
    default Optional<String> unavailableReason(BackendContext context) {
        return unavailableReason();
    }

    /**
     * Opens it for this rank, once, when it is first needed or an operator asks about it. May block briefly.
     *
     * @param context this rank's settings, and the way to wake the core
     * @return the runner, which the core closes
     * @throws IOException if it cannot run; the text tells users why
     */
    Runner<J> open(BackendContext context) throws IOException;

    /**
     * An open job backend. While it has no job, only thorough turns poll it, and it is not armed.
     *
     * @param <J> the job type
     */
    @ConsumerType
    interface Runner<J> extends Pollable {
        /**
         * Starts a job, or returns false to be offered it again later. A started job is ended exactly once.
         *
         * @param job the service's; the backend may use it until it ends it
         * @param completion the way to end this job
         * @return whether it took the job
         */
        boolean start(J job, Completion completion);

        /** Follows each run of starts, cancels or recalls, so that they can be handed on together. */
        default void flush() {}

        /**
         * Asks it to end a started job early if it can. The job is still ended exactly once.
         *
         * @param job the service's; the backend may use it until it ends it
         */
        default void cancel(J job) {}

        /**
         * Says that a started job's route is moving to another backend, and waits for it. It may
         * {@link Completion#handBack}.
         *
         * @param job the service's; the backend may use it until it ends it
         */
        default void recall(J job) {}
    }

    /** Ends one job, from any thread. Not to be used again afterwards. */
    @ProviderType
    interface Completion {
        /**
         * Ends it with a result whose meaning the job type defines.
         *
         * @param result as the job type defines it
         */
        void succeed(long result);

        /**
         * Ends it with a failure. The core builds the exception, so that none pins the backend's classes.
         *
         * @param code the kind of failure
         * @param text the cause and the values, in words
         */
        void fail(ErrorCode code, String text);

        /**
         * Returns it to the front of its route, to be started again by whichever backend then serves it. Only for job types
         * that keep their own progress.
         *
         * @return false if the core has given the job up; it is still the backend's to finish
         */
        default boolean handBack() {
            return false;
        }
    }
}
