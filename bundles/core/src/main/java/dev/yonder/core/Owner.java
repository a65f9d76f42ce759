package dev.yonder.core;

import dev.yonder.Yonder;
import dev.yonder.core.collective.RankCommunicator;
import dev.yonder.settings.Settings;
import java.util.function.IntConsumer;

/** A lease, as the services see it: what they make belongs to one. Thread-safe. */
public interface Owner extends RankCommunicator.Holder {
    static Owner of(RankCommunicator team) {
        return (Owner) team.holder();
    }

    /** Refuses a lease that is closed. */
    static Owner of(Yonder yonder) {
        return of(RankCommunicator.of(yonder.world()));
    }

    Parts parts();

    Settings settings();

    /** Says whether its close has begun. */
    boolean isClosing();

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

    /** As {@link Yonder#onPeerFailure}; returns the way to stop listening. */
    Runnable listenForFailures(IntConsumer listener);

    /** Marks the threads that a lease's close may be waiting for. Their own calls of it do not wait for that close. */
    final class Awaited {
        private static final ScopedValue<Boolean> INSIDE = ScopedValue.newInstance();

        private Awaited() {}

        public static Runnable marked(Runnable task) {
            return () -> ScopedValue.where(INSIDE, true).run(task);
        }

        public static boolean isCaller() {
            return INSIDE.isBound();
        }
    }

    /**
     * Something that a program should have closed. The lease takes these steps in order, each for all its resources, newest
     * first. None waits without a bound for another rank's program. Each throws a {@code YonderException} only for accepted
     * work that was lost, and the lease's {@code close} then throws it.
     */
    interface Resource {
        /** Before the rank says that it is leaving: finishes its work with peers, and ends what would hold them up. */
        default void quiesce() {}

        /** Once peers need no more service: refuses their calls, and finishes the accepted ones. */
        default void stopServing() {}

        /** Once the lease's functions have ended: finishes work that needs the rank's routes. */
        default void drain() {}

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
