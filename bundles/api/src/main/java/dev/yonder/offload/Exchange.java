package dev.yonder.offload;

import dev.yonder.Communicator;
import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * The caller's non-blocking allgather, by which the participants of a {@link Domain} find each other. One thread at a
 * time uses it.
 */
@ConsumerType
public interface Exchange {
    /**
     * {@return a new exchange among a communicator's members, which leaves its order of collectives alone} Collective.
     *
     * @param communicator its members are the participants, in rank order
     */
    static Exchange over(Communicator communicator) {
        return new CommunicatorExchange(communicator.duplicate());
    }

    /** {@return the number of participants} */
    int size();

    /** {@return this participant's place among them, from 0} */
    int index();

    /**
     * Starts to fill {@code destination} with every participant's {@code source}, in their order. The sources have one
     * length. Any thread may use both segments, until the round is closed.
     *
     * @param source this participant's bytes
     * @param destination {@link #size()} times as long
     * @return the round, which the domain polls and closes
     */
    Round allgather(MemorySegment source, MemorySegment destination);

    /** One allgather in progress. */
    @ConsumerType
    interface Round extends AutoCloseable {
        /** {@return whether the destination is filled, without waiting} Throwing fails the domain's start. */
        boolean isDone();

        /** Frees the round. Called once, also for a round that was abandoned. */
        @Override
        default void close() {}
    }
}
