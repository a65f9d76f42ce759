package dev.yonder.core;

import dev.yonder.core.member.Roster;
import dev.yonder.core.progress.Engine;
import dev.yonder.core.route.JobRoute;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Routes;

/** The parts of a rank that has joined its job. */
public record Parts(Engine engine, Roster roster, Routes routes, Messenger messenger, Backends backends) {
    /** Gives a service the route to the backends of its job type. */
    public interface Backends {
        <J> JobRoute<J> routeFor(Class<J> jobType);
    }
}
