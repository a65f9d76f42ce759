package dev.yonder.core;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.control.JobKey;
import dev.yonder.internal.Factories;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.function.IntConsumer;

/** A {@link Yonder}, as the services see it. Everything that they make belongs to one. */
public interface Lease {
    /** Refuses a communicator that Yonder did not make, or whose lease is closed. */
    static Lease of(Communicator communicator) {
        return Factories.of(communicator).factory(Lease.class);
    }

    /** Refuses a lease that is closed. */
    static Lease of(Yonder yonder) {
        return of(yonder.world());
    }

    /**
     * Something that a program should have closed. The lease takes these steps in order, each for all its resources, newest
     * first. None waits without a bound for another rank's program. Each throws a {@code YonderException} only for accepted
     * work that was lost, and the lease's {@code close} then throws it.
     */
    interface Resource {
        /** Before the rank says that it is leaving: finishes its work with peers, and ends what would hold them up. */
        default void quiesce() {}

        /** After {@link #quiesce()}, if the lease's bundle is stopping: fails what other ranks still do with it. */
        default void revoke(String why) {}

        /** Once peers need no more service: refuses their calls, and finishes the accepted ones. */
        default void stopServing() {}

        /** Once the lease's functions have ended: finishes work that needs the rank's routes. */
        default void drain() {}

        /** In place of those three, when the member is abandoned and its routes have closed: drops unfinished work. */
        default void abandon() {}

        /** Frees what is local. */
        void release();
    }

    /** A resource whose {@code close} is local, so that the lease frees it as the program would. It maps no peer's memory. */
    interface LocalResource extends Resource {
        void close();

        @Override
        default void release() {
            close();
        }
    }

    /** Returns the job's mesh. */
    Mesh mesh();

    /** Opens another mesh, which listens at the address. Its members do not pass failures on. The caller closes it. */
    Mesh openMesh(Settings settings, JobKey key, InetAddress address) throws IOException;

    Progress progress();

    JobRoute.Backends backends();

    Settings settings();

    /** Says whether its close has begun. */
    boolean isClosing();

    /** Throws {@code CLOSED} once its close has begun. */
    void checkOpen();

    /** For what a function may use while the lease closes: throws {@code CLOSED} once it has stopped serving. */
    void checkServing();

    /** Has the lease free a resource if it is still open when the lease closes. Throws as {@link #checkServing()} does. */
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

    /** As {@link Yonder#onPeerFailure}, but with serials, until the result is run. */
    Runnable listenForFailures(IntConsumer listener);

    /** Wraps a task that a lease's close may wait for, so that its own calls of {@code close} do not wait for that close. */
    Runnable awaitedByClose(Runnable task);
}
