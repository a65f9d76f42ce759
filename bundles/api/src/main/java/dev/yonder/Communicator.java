package dev.yonder;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A numbered set of ranks, with collectives and tagged messages.
 *
 * <p>Every member calls the same collectives, with matching arguments, in the same order; threads that run collectives
 * side by side each need a {@link #duplicate()}. No member returns from a collective before all have entered it. A
 * collective waits as long as its members live, and ignores interrupts. It throws {@code COLLECTIVE_MISMATCH} on every
 * member if they called different ones on it, or one is closing instead, and {@code PEER_FAILED} if one has failed.
 * After {@link #revoke()} it throws {@code REVOKED}. A call that is refused for its arguments has not been made, and
 * the other members go on waiting for it. One whose allocator throws, or gives unfit memory, breaks the communicator.
 *
 * <p>Sizes are bytes. Buffers may be heap, confined or shared, and a call's two may overlap in any way unless it says
 * otherwise. One that only the root uses may be {@link MemorySegment#NULL} elsewhere. A communicator needs no closing.
 *
 * <p>An async collective is ordered among the collectives by the time of its call, and matches the blocking one. Its
 * buffers are Yonder's until its request has ended. A confined source is copied at the call. A confined destination is
 * filled when its own thread finds the request ended, by {@code await}, {@code isDone}, or {@code toCompletableFuture},
 * which then waits.
 */
@ProviderType
public interface Communicator {
    /** Stands for every origin, or every tag, in a receive. */
    int ANY = -1;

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
     * <p>The grouping depends only on the number of members, and not on the length, the element's place or the
     * transport. Adjacent ranks are combined in pairs, then adjacent pairs, and so on, with the lower ranks on the
     * left. One that is left over moves up unchanged. So 7 members give {@code ((0+1)+(2+3))+((4+5)+6)}.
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
     * {@return the combination of one {@code INT64} from each member, which is the same on every member}
     *
     * @param value this member's value
     * @param op how the values are combined
     */
    default long allreduce(long value, ReduceOp op) {
        long[] values = {value};
        allreduce(values, op);
        return values[0];
    }

    /**
     * {@return the combination of one {@code FLOAT64} from each member, which is the same on every member}
     *
     * @param value this member's value
     * @param op one that the type supports
     */
    double allreduce(double value, ReduceOp op);

    /**
     * Combines the members' arrays of {@code FLOAT64}, element by element and in place.
     *
     * @param values this member's elements, and then the result
     * @param op one that the type supports
     */
    void allreduce(double[] values, ReduceOp op);

    /**
     * Combines the members' arrays of {@code FLOAT32}, element by element and in place.
     *
     * @param values this member's elements, and then the result
     * @param op one that the type supports
     */
    void allreduce(float[] values, ReduceOp op);

    /**
     * Combines the members' arrays of {@code INT64}, element by element and in place.
     *
     * @param values this member's elements, and then the result
     * @param op one that the type supports
     */
    void allreduce(long[] values, ReduceOp op);

    /**
     * Combines the members' arrays of {@code INT32}, element by element and in place.
     *
     * @param values this member's elements, and then the result
     * @param op one that the type supports
     */
    void allreduce(int[] values, ReduceOp op);

    /**
     * Combines as {@code allreduce} does, and gives the result to the root alone.
     *
     * @param source this member's elements
     * @param destination on the root, as long as the source
     * @param type the type of the elements
     * @param op one that the type supports
     * @param root the rank that gets the result
     */
    void reduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op, int root);

    /**
     * Combines as {@code allreduce} does, and gives each member its own block of the result.
     *
     * @param source {@code size()} blocks of the destination's length
     * @param destination apart from the source, or exactly one of its blocks
     * @param type the type of the elements
     * @param op one that the type supports
     * @throws YonderException {@code INVALID_ARGUMENT} for any other overlap
     */
    void reduceScatter(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op);

    /**
     * Gives each member what an {@code allreduce} of itself and the lower ranks would give.
     *
     * @param source this member's elements
     * @param destination as long as the source
     * @param type the type of the elements
     * @param op one that the type supports
     */
    void scan(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op);

    /**
     * Gives each member what an {@code allreduce} of the lower ranks would give. Rank 0 gets the operation's identity, such as
     * 0 for a sum, or the type's least value for a maximum.
     *
     * @param source this member's elements
     * @param destination as long as the source
     * @param type the type of the elements
     * @param op one that the type supports
     * @throws YonderException {@code INVALID_ARGUMENT} for {@code REPLACE}, which has no identity
     */
    void exclusiveScan(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op);

    /**
     * {@return the combination of one {@code INT64} from each lower rank; on rank 0, the operation's identity}
     *
     * @param value this member's value
     * @param op any but {@code REPLACE}
     */
    long exclusiveScan(long value, ReduceOp op);

    /**
     * Fills the root's destination with every member's source in rank order.
     *
     * @param source this member's bytes
     * @param destination on the root, {@code size()} times as long as the source
     * @param root the rank that gets them
     */
    void gather(MemorySegment source, MemorySegment destination, int root);

    /**
     * Gives each member its block of the root's source.
     *
     * @param source on the root, {@code size()} times as long as the destination
     * @param destination takes this member's block
     * @param root the rank that has them
     */
    void scatter(MemorySegment source, MemorySegment destination, int root);

    /**
     * Sends each member one block of the source, and fills the destination with the block from each, in rank order.
     *
     * @param source {@code size()} equal blocks
     * @param destination as long as the source
     */
    void alltoall(MemorySegment source, MemorySegment destination);

    /**
     * Sends each member a block of its own size, and receives one from each.
     *
     * <p>Here and in the other calls with an allocator, it is called once, on the calling thread, for memory apart from
     * the source. If it throws, the communicator is broken on every member, and {@link #shrink()} gives a working one.
     *
     * @param source the blocks, side by side in rank order
     * @param byteSizes the size of the block for each member; they add up to the source's length
     * @param allocator gives the memory for what is received
     * @return the block from each member
     */
    Blocks alltoallv(MemorySegment source, long[] byteSizes, SegmentAllocator allocator);

    /**
     * Gives every member each member's source, of any length.
     *
     * @param source this member's bytes
     * @param allocator gives the memory for what is received
     * @return the block from each member
     */
    Blocks allgatherv(MemorySegment source, SegmentAllocator allocator);

    /**
     * Gives the root each member's source, of any length.
     *
     * @param source this member's bytes
     * @param allocator gives the memory for what is received
     * @param root the rank that gets them
     * @return the block from each member; all are empty except on the root
     */
    Blocks gatherv(MemorySegment source, SegmentAllocator allocator, int root);

    /**
     * Gives each member its block of the root's source.
     *
     * @param source on the root, the blocks, side by side in rank order
     * @param byteSizes on the root, the size of each block; they add up to the source's length. Not read elsewhere
     * @param allocator gives the memory for what is received
     * @param root the rank that has them
     * @return this member's block
     */
    MemorySegment scatterv(MemorySegment source, long[] byteSizes, SegmentAllocator allocator, int root);

    /** {@return the request of a {@link #barrier()} that this call starts} */
    Request<Void> barrierAsync();

    /**
     * {@return the request of a {@link #broadcast} that this call starts}
     *
     * @param buffer as there
     * @param root as there
     */
    Request<Void> broadcastAsync(MemorySegment buffer, int root);

    /**
     * {@return the request of a new {@link #allreduce(MemorySegment, MemorySegment, DataType, ReduceOp)}}
     *
     * @param source as there
     * @param destination as there
     * @param type as there
     * @param op as there
     */
    Request<Void> allreduceAsync(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op);

    /**
     * {@return the request of an {@link #allgather(MemorySegment, MemorySegment)} that this call starts}
     *
     * @param source as there
     * @param destination as there
     */
    Request<Void> allgatherAsync(MemorySegment source, MemorySegment destination);

    /**
     * {@return the request of an {@link #alltoall} that this call starts}
     *
     * @param source as there
     * @param destination as there
     */
    Request<Void> alltoallAsync(MemorySegment source, MemorySegment destination);

    /**
     * Sends a message, and returns once the source may be changed. Messages of one origin and tag are received in the
     * order in which they were sent. Any thread may send and receive at any time, and collectives do not wait for
     * messages.
     *
     * <p>Up to 64 KiB it waits only for room. A longer message is sent once a receive has matched it. The wait ignores
     * interrupts.
     *
     * <p>For each origin and communicator, a target has room for at least 16 MiB of unreceived messages, and at most
     * 256 KiB more. A message of up to 64 KiB counts as its length plus 128 bytes, and a longer one as 128 bytes. Sends
     * that still wait for room when their rank closes Yonder are sent anyway.
     *
     * @param source the message, perhaps empty
     * @param target any member, the caller included
     * @param tag 0 or more
     * @throws YonderException {@code PEER_FAILED} if the target has failed; {@code COLLECTIVE_MISMATCH} if this waits
     *     for one that is closing Yonder
     */
    void send(MemorySegment source, int target, int tag);

    /**
     * Starts {@link #send}. The source is Yonder's until the request has ended, unless it is confined and so copied now.
     *
     * @param source as there
     * @param target as there
     * @param tag as there
     * @return the request
     */
    Request<Void> sendAsync(MemorySegment source, int target, int tag);

    /**
     * Waits for the oldest message that matches. Receives that match the same message get it in the order of their calls.
     *
     * @param destination at least as long as the message
     * @param origin a member, or {@link #ANY}
     * @param tag 0 or more, or {@link #ANY}
     * @return the message
     * @throws YonderException {@code INVALID_ARGUMENT} if the destination is too short, and {@code INTERRUPTED}; both leave
     *     the message for a later receive. When no message matches: {@code PEER_FAILED} if the origin has failed, or for
     *     {@code ANY} some member; {@code COLLECTIVE_MISMATCH} if it is closing Yonder, or for {@code ANY} every other member
     */
    Message receive(MemorySegment destination, int origin, int tag);

    /**
     * Receives as {@link #receive(MemorySegment, int, int)} does, into memory of the message's size. If the allocator throws,
     * the message stays for a later receive.
     *
     * @param allocator called once, on the calling thread
     * @param origin a member, or {@link #ANY}
     * @param tag 0 or more, or {@link #ANY}
     * @return the message
     */
    Message receive(SegmentAllocator allocator, int origin, int tag);

    /**
     * Starts {@link #receive(MemorySegment, int, int)}. The destination is Yonder's until the request has ended. A confined
     * one is filled as that of an async collective is.
     *
     * @param destination as there
     * @param origin as there
     * @param tag as there
     * @return the request
     */
    Request<Message> receiveAsync(MemorySegment destination, int origin, int tag);

    /**
     * {@return a new communicator of the members with this color, numbered by key and then by rank here} Collective.
     *
     * @param color any number
     * @param key any number; the lowest gets rank 0
     */
    Communicator split(int color, int key);

    /** {@return a new communicator of the same members, with its own order of collectives} Collective. */
    Communicator duplicate();

    /**
     * {@return a new communicator of the group's members in the group's order, or nothing for a caller outside the
     * group} Collective over this communicator.
     *
     * @param group the same on every member, and made of this communicator's members
     * @throws YonderException {@code INVALID_ARGUMENT} if the group has a rank that is no member
     */
    Optional<Communicator> subset(Group group);

    /**
     * {@return a new communicator of the live members, in their old order} Collective over them. All get the same
     * members, even if more fail meanwhile, so one that fails during the call may be among them. Each member connects
     * to every other.
     *
     * @throws YonderException {@code NO_QUORUM} if this rank is out of its job
     */
    Communicator shrink();

    /**
     * Revokes this communicator and its windows, on every member. Local: any thread of any member may call it, more
     * than once, and it waits for nobody.
     *
     * <p>Every wait on them throws {@code REVOKED}, whether it is under way or begins later, and so does every new
     * operation. Window operations that were accepted still complete: a flush waits for them before it throws. Async
     * collectives, sends and receives fail. {@link #shrink()} and closing an epoch or a window still work.
     * Communicators that were made from this one are not revoked.
     */
    void revoke();

    /**
     * {@return a group of distinct members, in the given order} Local.
     *
     * @param ranks ranks of this communicator; the array is copied
     * @throws YonderException {@code INVALID_ARGUMENT} for a rank that is no member, or is given twice
     */
    Group group(int... ranks);

    /** {@return the members that this rank knows to have failed, in rising order} */
    int[] failedRanks();

    /**
     * {@return the name of the transport that carries operations to a member now, such as {@code shm} or {@code tcp},
     * or {@code "self"} for the caller} It connects first if need be.
     *
     * @param rank a rank of this communicator
     * @throws YonderException {@code INVALID_ARGUMENT} for a rank that is no member; {@code PEER_FAILED} if it has
     *     failed
     */
    String transportTo(int rank);
}
