package dev.yonder;

import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A numbered set of ranks.
 *
 * <p>Every member calls the same collectives, with matching arguments, in the same order; threads that run collectives
 * side by side each need a {@link #duplicate()}. No member returns from a collective before all have entered it. A
 * collective takes O(log N) rounds for each 4 MiB, waits as long as its members live, and ignores interrupts. It throws
 * {@code COLLECTIVE_MISMATCH} on every member if they called different ones on it, or one is closing instead, and {@code PEER_FAILED} if one has failed.
 * Buffers may be heap, confined or shared. A communicator needs no closing.
 */
@ProviderType
public interface Communicator {
    /** Returns the caller's number, from 0. */
    int rank();

    /** Returns the number of members, failed ones included. */
    int size();

    /** Waits until every member has called it. It completes no window operation: flush first. */
    void barrier();

    /** Fills {@code destination}, of {@code size()} times the source's length, with every member's source in rank order. */
    void allgather(MemorySegment source, MemorySegment destination);

    /** Returns every member's value in rank order. */
    default long[] allgather(long value) {
        long[] values = new long[size()];
        allgather(MemorySegment.ofArray(new long[] {value}), MemorySegment.ofArray(values));
        return values;
    }

    /** Copies the root's buffer into every other member's, which has the same length. */
    void broadcast(MemorySegment buffer, int root);

    /**
     * Combines the members' sources element by element, in rank order. Every member gets the same bits. The source and the
     * destination have one length, and may be the same segment.
     */
    void allreduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op);

    /** Combines one {@code INT64} from each member. */
    default long allreduce(long value, ReduceOp op) {
        long[] values = {value};
        MemorySegment buffer = MemorySegment.ofArray(values);
        allreduce(buffer, buffer, DataType.INT64, op);
        return values[0];
    }

    /** Collective: returns the members that gave the same color, numbered by key and then by their rank here. */
    Communicator split(int color, int key);

    /** Collective: returns the same members with an order of collectives of their own. */
    Communicator duplicate();

    /** Collective over this communicator: returns the group's members in the group's order, or nothing for the others. */
    Optional<Communicator> subset(Group group);

    /**
     * Collective over the live members: returns them, in their old order. All get the same members, even if more fail
     * meanwhile, so one that fails during the call may be among them. Each member connects to every other.
     */
    Communicator shrink();

    /** Names distinct members, in the given order. Local. */
    Group group(int... ranks);

    /** Returns the members that this rank knows to have failed, in rising order. */
    int[] failedRanks();

    /** Names the transport that carries operations to a member now, connecting first if need be; {@code "self"} for the caller. */
    String transportTo(int rank);
}
