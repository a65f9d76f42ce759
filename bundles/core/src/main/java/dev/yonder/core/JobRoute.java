package dev.yonder.core;

import dev.yonder.control.management.Monitor;
import dev.yonder.spi.JobBackend;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * A route to storage or DPU backends. Jobs start in order, and end in any order. A change of backend holds new jobs until the
 * started ones have ended. A job allocates nothing here.
 */
public interface JobRoute<J> {
    /** The most jobs that it has under way. */
    int CAPACITY = 1024;

    /**
     * The member's job backends. One is checked and opened only when one of these calls, or an operator, first needs it. Equal
     * arguments give the same route.
     */
    interface Backends {
        /** Returns the route that the best backend of the type serves. */
        <J> JobRoute<J> routeFor(Class<J> jobType);

        /** Returns the route that only the newest backend of that name serves. With none, jobs fail after the grace period. */
        <J> JobRoute<J> routeFor(Class<J> jobType, String backendName);

        /** Returns the route that the backend of that name serves while there is one, and otherwise the best. */
        <J> JobRoute<J> routePreferring(Class<J> jobType, String backendName);

        /** Returns the backends that are open: the newest of each name, best first. */
        <J> List<JobBackend<J>> available(Class<J> jobType);

        /** Returns, by name, why registered backends of the type cannot run here. */
        Map<String, String> problems(Class<?> jobType);

        /** Shows operators a backend that a service drives itself, until the result is run. */
        Runnable list(Monitor.BackendState state);
    }

    /** Sends a job through the ring. Waits, and makes progress, while the route is full. */
    void submit(J job, Completion completion);

    /** As {@link #submit}, but returns false if the route is full. */
    boolean trySubmit(J job, Completion completion);

    /** Says whether it would take a job now. A wait's condition may call it. */
    boolean hasRoom();

    /** Returns the backend that new jobs go to. */
    Optional<JobBackend<J>> backend();

    /**
     * Cancels chosen jobs. One that waits ends with the fault. For one that has started, {@link JobBackend.Runner#cancel} is
     * called, and it ends as its backend says.
     *
     * @param which tested with the progress lock held
     */
    void cancel(Predicate<? super J> which, Fault fault);
}
