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
 * After {@link #revoke()} it throws {@code REVOKED}. Buffers may be heap, confined or shared. A communicator needs no closing.
 */
@ProviderType
public interface Communicator {
    /** {@return the caller's number, from 0} */
    int rank();

    /** {@return the number of members, failed ones included} */
    int size();

    /** Waits until every member has called it. It completes no window operation: flush first. */
    void barrier();

    /**
     * Fills {@code destination}, of {@code size()} times the source's length, with every member's source in rank order.
     * The two may overlap in any way.
     *
     * @param source this member's bytes
     * @param destination the caller's again once the call returns
     * @throws YonderException {@code INVALID_ARGUMENT} for a destination that is read-only or has another length
     */
    void allgather(MemorySegment source, MemorySegment destination);

    /**
     * {@return every member's value in rank order}
     *
     * @param value this member's value
     */
    default long[] allgather(long value) {
        long[] values = new long[size()];
        allgather(MemorySegment.ofArray(new long[] {value}), MemorySegment.ofArray(values));
        return values;
    }

    /**
     * Copies the root's buffer into every other member's, which has the same length.
     *
     * @param buffer read on the root, and overwritten on the others
     * @param root the rank that has the data
     * @throws YonderException {@code INVALID_ARGUMENT} for a root that is no member, or a read-only buffer on another
     *     member
     */
    void broadcast(MemorySegment buffer, int root);

    /**
     * Combines the members' sources element by element. Every member gets the same bits. The source and the destination
     * have one length, and may overlap in any way.
     *
     * <p>The grouping depends only on the number of members, and not on the length, the element's place or the transport.
     * Neighbours in rank order are combined in pairs, then neighbouring pairs, and so on, with the lower ranks on the left.
     * One that is left over moves up unchanged. So 7 members give {@code ((0+1)+(2+3))+((4+5)+6)}.
     *
     * @param source this member's bytes
     * @param destination the caller's again once the call returns
     * @param type the type of the elements
     * @param op one that the type {@linkplain DataType#supports(ReduceOp) supports}
     * @throws YonderException {@code INVALID_ARGUMENT} if the lengths differ or are no whole number of elements, or the
     *     type lacks the operation
     */
    void allreduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op);

    /**
     * Combines one {@code INT64} from each member.
     *
     * @param value this member's value
     * @param op how the values are combined
     * @return the result, which is the same on every member
     */
    default long allreduce(long value, ReduceOp op) {
        long[] values = {value};
        MemorySegment buffer = MemorySegment.ofArray(values);
        allreduce(buffer, buffer, DataType.INT64, op);
        return values[0];
    }

    /**
     * Collective: returns the members that gave the same color, numbered by key and then by their rank here.
     *
     * @param color any number
     * @param key any number; the lowest gets rank 0
     * @return the caller's new communicator
     */
    Communicator split(int color, int key);

    /**
     * Collective: returns the same members with an order of collectives of their own.
     *
     * @return the new communicator
     */
    Communicator duplicate();

    /**
     * Collective over this communicator: returns the group's members in the group's order, or nothing for the others.
     *
     * @param group the same on every member, and made of this communicator's members
     * @return the new communicator, if the caller is in the group
     * @throws YonderException {@code INVALID_ARGUMENT} if the group has a rank that is no member
     */
    Optional<Communicator> subset(Group group);

    /**
     * Collective over the live members: returns them, in their old order. All get the same members, even if more fail
     * meanwhile, so one that fails during the call may be among them. Each member connects to every other.
     *
     * @return the new communicator
     */
    Communicator shrink();

    /**
     * Gives up this communicator and its windows, on every member. Local: any thread of any member may call it, more than
     * once, and it waits for nobody.
     *
     * <p>Every wait on them throws {@code REVOKED}, whether it is under way or begins later, and so does every new
     * operation. Operations that were accepted still complete: a flush waits for them before it throws. {@link #shrink()} and
     * closing an epoch or a window still work. Communicators that were made from this one are not revoked.
     */
    void revoke();

    /**
     * Names distinct members, in the given order. Local.
     *
     * @param ranks ranks of this communicator; the array is copied
     * @return the group
     * @throws YonderException {@code INVALID_ARGUMENT} for a rank that is no member, or is given twice
     */
    Group group(int... ranks);

    /** {@return the members that this rank knows to have failed, in rising order} */
    int[] failedRanks();

    /**
     * Names the transport that carries operations to a member now, connecting first if need be; {@code "self"} for the
     * caller.
     *
     * @param rank a rank of this communicator
     * @return the transport's name, such as {@code shm} or {@code tcp}
     * @throws YonderException {@code INVALID_ARGUMENT} for a rank that is no member; {@code PEER_FAILED} if it has
     *     failed
     */
    String transportTo(int rank);
}
