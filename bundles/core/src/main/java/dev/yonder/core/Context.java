package dev.yonder.core;

import dev.yonder.Communicator;
import dev.yonder.Group;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Some ranks with one order of collectives: a communicator's, or a window's own. Its collectives run one at a time. Members
 * are numbered within the context, unless they are called serials.
 */
public interface Context {
    /** Refuses a communicator that Yonder did not make, or whose lease is closed. */
    static Context of(Communicator communicator) {
        return Factories.of(communicator).factory(Context.class);
    }

    /** One rank's part of {@link #allgatherOrFail}. An {@link IOException} counts as {@code NO_RESOURCES}. */
    interface Step {
        void run(ByteBuffer contribution) throws IOException;
    }

    /** Waits for a context's members that end with an error once they cannot succeed. */
    interface Waits {
        /**
         * Waits for something that one member has to do, and throws if it never will.
         *
         * @param done as for {@link Progress#await}
         * @param what the call that waits, for errors
         */
        void await(int member, BooleanSupplier done, String what, boolean interruptible);

        /** As {@link #await}, in a {@code close()} that a failure may have led to. It throws after {@code core.timeout}. */
        void awaitAfterFailure(int member, BooleanSupplier done, String what);

        /** For a thread that polls: returns why a member cannot do what is awaited, or null if it still can. */
        @Nullable
        Fault obstacle(int member, String what);

        /** Returns the failure that must end a thread's wait for any member, or null. A wait's condition may call it. */
        @Nullable
        Fault obstacleToAny(Thread waiter);

        /** Returns the failure after which a member waits for this rank in a close or a shrink, or null. */
        @Nullable
        Fault recoveryOf(int member);

        /** Says whether any rank waits for this one in a close or a shrink. */
        boolean isAwaitedInRecovery();

        /** Says whether a thread of this rank waits for the other ranks in such a call. */
        boolean isInRecovery(Thread thread);

        /**
         * Shows operators the calling thread's wait for a lock.
         *
         * @param timed whether it ends by itself, so that it is part of no cycle
         * @param holders asked on any thread that does not hold the progress lock, and may block briefly
         */
        Wait beginLockWait(String call, boolean timed, Supplier<List<Holder>> holders);

        /** Shows operators the calling thread's wait for any member, or one that ends by itself. */
        Wait beginWait(String call, int... members);

        /** Sets what finds the thread of this rank that holds a lock. It is called with the progress lock held. */
        void findHoldersBy(LongFunction<@Nullable Thread> finder);
    }

    /** A thread's wait for other ranks. Only that thread uses it. */
    interface Wait extends AutoCloseable {
        /** Call it a few times a second. Throws {@code CLOSED} if the thread's bundle is stopping, and has waited long enough. */
        void prolong();

        @Override
        void close();
    }

    /** A member that holds a lock, and a number above 1 by which it knows that hold. With {@link #UNKNOWN}, it is the lock's target. */
    record Holder(int member, long lock) {
        public static final long UNKNOWN = 1;
    }

    /** Returns an id that is the same on every member, and unique in the job. */
    long id();

    int rank();

    int size();

    /** Returns a member's serial in the job's mesh. */
    int serialOf(int member);

    /** Returns the rank that a member has in the job, or had. */
    int worldRank(int member);

    /** Returns a serial's number here, or -1. */
    int rankOf(int serial);

    /** Returns a group's members by their numbers here, or throws {@code INVALID_ARGUMENT}. */
    int[] ranksOf(Group group);

    Group group(int... members);

    /** Throws {@code INVALID_ARGUMENT}, with {@code what} for the argument's name, unless the number is a member's. */
    void checkRank(String what, int member);

    boolean hasFailed(int member);

    /** Makes the context with the same members that all of them know by this id. It is revoked with this one. */
    Context derive(long newId);

    /** Says that the calling thread is the one that synchronises here. */
    void markUser();

    /** Collective: a barrier that matches only those of the same name. Returns whether any member set its flag. */
    boolean barrier(String name, boolean flag);

    /** Collective: returns the members' reports that are not empty, by member. */
    Map<Integer, byte[]> allgatherReports(String name, byte[] report);

    /** Collective: runs the step, and returns the {@code byteSize} bytes that each member wrote. If one fails, all throw. */
    List<ByteBuffer> allgatherOrFail(String name, int byteSize, Step step);

    /** Collective over the live members: returns once each has called it. If it throws, no member is left waiting here. */
    void close(String name);

    /** Local: ends the context in place of closing it, so that no other member is left waiting for this one. */
    void abandon(String why);

    /** Local: ends every wait and operation here and in the derived contexts, on every member, with {@code REVOKED}. */
    void revoke(String why);

    /** Says whether collectives can still succeed here. */
    boolean isSound();

    /** Returns the fault of a context that has been revoked, or null. */
    @Nullable
    Fault revocation();

    /** Runs a listener, holding the progress lock, if the context is revoked before the result is run. */
    Runnable onRevocation(Runnable listener);

    /** Returns a rank's failure that has affected this context, or null. That rank need not be a member. */
    @Nullable
    Fault failure();

    /** Returns the exception for a fault, and records that the program has been told of it. */
    YonderException report(Fault fault);

    /** Returns a count that grows whenever this rank's program is told of a failed peer. */
    long failuresReported();

    Waits waits();
}
