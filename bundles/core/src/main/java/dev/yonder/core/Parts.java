package dev.yonder.core;

import dev.yonder.control.management.Monitor;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.route.JobRoute;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Routes;
import dev.yonder.spi.JobBackend;
import java.util.List;
import java.util.Map;

/** The parts of a rank that has joined its job. */
public record Parts(ProgressEngine engine, PeerTable roster, Routes routes, Messenger messenger, Backends backends) {
    /**
     * Gives a service the backends of its job type. Off the role: a job backend is checked and opened only when one of these
     * calls, or an operator, first needs it. Equal arguments give the same route, and each route has its own credits.
     */
    public interface Backends {
        /** Returns the route that the best backend of the type serves. */
        <J> JobRoute<J> routeFor(Class<J> jobType);

        /** Returns the route that only the newest backend of that name serves. With none, its jobs fail after the grace period. */
        <J> JobRoute<J> routeFor(Class<J> jobType, String backendName);

        /** Returns the route that the backend of that name serves while there is one, and otherwise the best. */
        <J> JobRoute<J> routePreferring(Class<J> jobType, String backendName);

        /** Returns the backends that are open: the newest of each name, best first. */
        <J> List<JobBackend<J>> available(Class<J> jobType);

        /** Returns, by name, why registered backends of the type cannot run here. */
        Map<String, String> problems(Class<?> jobType);

        /** Lists a backend that a service drives itself, until the result is run. */
        Runnable list(Monitor.BackendState state);
    }
}
