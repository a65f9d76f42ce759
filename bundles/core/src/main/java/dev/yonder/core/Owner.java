package dev.yonder.core;

import dev.yonder.Yonder;
import dev.yonder.control.Settings;
import dev.yonder.core.collective.Team;
import java.util.function.IntConsumer;

/** A lease, as the services see it: what they make belongs to one. Thread-safe. */
public interface Owner extends Team.Holder {
    static Owner of(Team team) {
        return (Owner) team.holder();
    }

    /** Refuses a lease that is closed. */
    static Owner of(Yonder yonder) {
        return of(Team.of(yonder.world()));
    }

    Parts parts();

    Settings settings();

    /** Has the lease free a resource if it is still open when the lease closes. Throws {@code CLOSED} if it has. */
    void own(Resource resource);

    /** Owns and returns a new resource. If the lease has closed, it releases the resource and throws {@code CLOSED}. */
    default <R extends Resource> R adopt(R resource) {
        try {
            own(resource);
            return resource;
        } catch (RuntimeException closed) {
            resource.release();
            throw closed;
        }
    }

    void disown(Resource resource);

    /** As {@link Yonder#onPeerFailure}; returns the way to stop listening. */
    Runnable listenForFailures(IntConsumer listener);

    /**
     * Something that a program should have closed. Neither call waits without a bound for another rank's program. Either throws a
     * {@code YonderException} only for accepted work that was lost, and the lease's {@code close} then throws it.
     */
    interface Resource {
        /** Finishes work that needs the job's routes, and ends what would hold up other ranks. It goes on serving them. */
        default void quiesce() {}

        /** Frees what is local. */
        void release();
    }

    /** A resource whose {@code close} is local, so that the lease frees it as the program would. */
    interface LocalResource extends Resource {
        void close();

        @Override
        default void release() {
            close();
        }
    }
}
