package dev.yonder.window;

import dev.yonder.AtomicOp;
import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.Group;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.WindowFactory;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Memory that each rank of a communicator exposes to the others. Targets are ranks of that communicator; offsets and
 * sizes are bytes. In a dynamic window, an offset is what {@link #attach} gave the target, plus a place in that attachment.
 *
 * <p><b>Epochs.</b> An operation needs an open epoch for its target: a lock, {@link #start}, or a {@link #fence()} before
 * it. Epochs belong to the rank, so any thread may use one that another opened.
 *
 * <p><b>Completion</b> means visible at the target. It comes with the operation's request, the next flush or the epoch's
 * end. Only then, or after a local flush, may a source be changed or a destination read. Without a flush, only the
 * atomics and accumulates of one origin are ordered. They are atomic per element against each other.
 *
 * <p><b>Buffers</b> may be heap, confined or shared. A confined source is copied at the call, and a confined destination
 * is filled before the call returns.
 *
 * <p><b>Errors.</b> A call outside its epoch ({@code WRONG_EPOCH}), out of bounds ({@code OUT_OF_BOUNDS}), or with a bad
 * rank, alignment or type, or a write to read-only memory ({@code INVALID_ARGUMENT}) throws at the call and changes
 * nothing. A later failure goes to the operation's request. Unless a request has reported it, every flush of that target
 * throws it, on any thread, until the epoch ends, and the end throws it too. So does the target's fence or exposure.
 * After a rank has failed, a wait for a survivor that has gone into a shrink or a collective close throws
 * {@code PEER_FAILED}. After {@link Communicator#revoke()}, every wait and every new operation throws {@code REVOKED}.
 */
@ProviderType
public interface Window extends AutoCloseable {
    /**
     * Collective: exposes new, zero-filled memory. Sizes may differ and be 0. If one rank cannot have its part, all
     * throw.
     *
     * @param communicator the ranks that make it together
     * @param byteSize the size of this rank's part
     * @return this rank's side of the window
     * @throws YonderException {@code INVALID_ARGUMENT} for a negative size; {@code NO_RESOURCES} if a machine has no
     *     room
     */
    static Window allocate(Communicator communicator, long byteSize) {
        return factory(communicator).create(communicator, WindowKind.ALLOCATED, false, byteSize, null);
    }

    /**
     * Collective: as {@link #allocate}, with atomics that each target's RDMA adapter applies, so they need no CPU
     * there. Every rank's go through the adapter, the owner's too. Only 64-bit integer additions and compare-and-swaps
     * are allowed; other atomics, and accumulates, throw {@code UNSUPPORTED}. An atomic that a failing adapter may or
     * may not have applied throws {@code OUTCOME_UNKNOWN}, and one on a rank whose RDMA transport has been removed
     * {@code BACKEND_GONE}.
     *
     * <p>Throws {@code UNSUPPORTED} unless every rank runs an RDMA transport whose adapter has atomics.
     *
     * @param communicator the ranks that make it together
     * @param byteSize the size of this rank's part
     * @return this rank's side of the window
     */
    static Window allocateWithNicAtomics(Communicator communicator, long byteSize) {
        return factory(communicator).create(communicator, WindowKind.ALLOCATED, true, byteSize, null);
    }

    /**
     * Collective: as {@link #allocate}, with the parts side by side in rank order and open to {@link #memoryOf}. Throws
     * {@code UNSUPPORTED} unless the ranks can map each other's memory.
     *
     * @param communicator the ranks that make it together
     * @param byteSize the size of this rank's part
     * @return this rank's side of the window
     */
    static Window shared(Communicator communicator, long byteSize) {
        return factory(communicator).create(communicator, WindowKind.SHARED, false, byteSize, null);
    }

    /**
     * Collective: exposes the caller's native, unconfined segment, which may be read-only and should outlive the
     * window.
     *
     * @param communicator the ranks that make it together
     * @param memory this rank's part, and still the caller's
     * @return this rank's side of the window
     * @throws YonderException {@code INVALID_ARGUMENT} if any rank's segment is confined or on the heap
     */
    static Window over(Communicator communicator, MemorySegment memory) {
        return factory(communicator).create(communicator, WindowKind.OVER, false, memory.byteSize(), memory);
    }

    /**
     * Collective: makes a window with no memory, for {@link #attach}.
     *
     * @param communicator the ranks that make it together
     * @return this rank's side of the window
     */
    static Window dynamic(Communicator communicator) {
        return factory(communicator).create(communicator, WindowKind.DYNAMIC, false, 0, null);
    }

    private static WindowFactory factory(Communicator communicator) {
        return Factories.of(communicator).factory(WindowFactory.class);
    }

    /** {@return how the window was made} */
    WindowKind kind();

    /** {@return whether {@link #allocateWithNicAtomics} made it} */
    boolean usesNicAtomics();

    /** {@return the communicator that the window was made on} */
    Communicator communicator();

    /** {@return all the window's ranks} */
    Group group();

    /**
     * {@return the size of a rank's part; 0 in a dynamic window}
     *
     * @param rank a rank of the window
     */
    long byteSize(int rank);

    /** {@return this rank's part; empty in a dynamic window} */
    MemorySegment memory();

    /**
     * {@return a rank's part of a shared window, for plain loads and stores} Other kinds throw {@code UNSUPPORTED}.
     *
     * @param rank a rank of the window
     */
    MemorySegment memoryOf(int rank);

    /**
     * Exposes a native, unconfined segment in a dynamic window, and returns the offset at which peers find it. Offsets
     * are multiples of 64 and never reused. An operation stays within one attachment, and attachments do not overlap.
     * Local.
     *
     * @param memory still the caller's; peers may change it until it is detached
     * @return the offset of its first byte
     * @throws YonderException {@code UNSUPPORTED} unless the window is dynamic; {@code INVALID_ARGUMENT} for an
     *     overlap, or confined or heap memory; {@code LIMIT_EXCEEDED} past 1,048,576 attachments
     */
    long attach(MemorySegment memory);

    /**
     * Withdraws an attachment. Once this returns, no peer touches it, and calls that name it throw
     * {@code OUT_OF_BOUNDS}.
     *
     * @param memory a segment with the address and size of an attachment
     * @throws YonderException {@code UNSUPPORTED} unless the window is dynamic; {@code INVALID_ARGUMENT} if it is no
     *     attachment
     */
    void detach(MemorySegment memory);

    /**
     * Writes the whole source.
     *
     * @param source to be left alone until completion
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     */
    void put(MemorySegment source, int target, long offset);

    /**
     * Writes pieces of the source as one operation.
     *
     * @param source to be left alone until completion
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     */
    void put(MemorySegment source, Pieces pieces, int target, long offset);

    /**
     * Writes the whole source, with a request.
     *
     * @param source to be left alone until completion
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @return the request, which ends at completion
     */
    Request<Void> putAsync(MemorySegment source, int target, long offset);

    /**
     * Writes pieces of the source as one operation, with a request.
     *
     * @param source to be left alone until completion
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @return the request, which ends at completion
     */
    Request<Void> putAsync(MemorySegment source, Pieces pieces, int target, long offset);

    /**
     * Writes the whole source, which may be empty, and once it is visible queues a {@link Notification} at the target.
     * A target keeps 65,536 untaken notifications of a window; past that, the notification is lost with {@code LIMIT_EXCEEDED}.
     *
     * @param source to be left alone until completion
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param tag any number, for the notification
     */
    void putAndNotify(MemorySegment source, int target, long offset, long tag);

    /**
     * Writes pieces of the source as one operation, and once all are visible queues one {@link Notification} at the
     * target. That has the offset given here, and the number of bytes in all the pieces.
     *
     * @param source to be left alone until completion
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param tag any number, for the notification
     */
    void putAndNotify(MemorySegment source, Pieces pieces, int target, long offset, long tag);

    /**
     * Takes the oldest notification from one origin, waiting as long as that rank lives. If it closes the window
     * instead, this call throws {@code COLLECTIVE_MISMATCH}, and so do the closes if this thread then closes it too.
     *
     * @param origin a rank of the window
     * @return the notification, whose bytes are visible to this thread
     * @throws YonderException {@code PEER_FAILED} if the origin has failed; {@code INTERRUPTED}
     */
    Notification awaitNotification(int origin);

    /**
     * Takes the oldest notification from one origin, waiting up to the timeout. Those of other origins stay queued.
     *
     * @param origin a rank of the window
     * @param timeout how long to wait; zero or less does not wait
     * @return the notification, whose bytes are visible to this thread, or nothing after the timeout
     * @throws YonderException {@code INTERRUPTED}; with no notification left, {@code PEER_FAILED} if the origin has
     *     failed and {@code COLLECTIVE_MISMATCH} if it is closing the window
     */
    Optional<Notification> awaitNotification(int origin, Duration timeout);

    /**
     * Takes the oldest notification from any origin, waiting up to the timeout.
     *
     * @param timeout how long to wait; zero or less does not wait
     * @return the notification, or nothing after the timeout
     * @throws YonderException {@code INTERRUPTED}; {@code PEER_FAILED} once a rank has failed and a survivor that has
     *     seen the failure is shrinking or closing
     */
    Optional<Notification> awaitAnyNotification(Duration timeout);

    /**
     * Fills the whole destination.
     *
     * @param destination not to be read until completion
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     */
    void get(MemorySegment destination, int target, long offset);

    /**
     * Fills pieces of the destination as one operation.
     *
     * @param destination not to be read until completion
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     */
    void get(MemorySegment destination, Pieces pieces, int target, long offset);

    /**
     * Fills the whole destination, with a request.
     *
     * @param destination not to be read until completion
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @return the request, which ends at completion
     */
    Request<Void> getAsync(MemorySegment destination, int target, long offset);

    /**
     * Fills pieces of the destination as one operation, with a request.
     *
     * @param destination not to be read until completion
     * @param pieces where the pieces lie, in the buffer and from the offset
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @return the request, which ends at completion
     */
    Request<Void> getAsync(MemorySegment destination, Pieces pieces, int target, long offset);

    /**
     * Combines each element of the source into the target's.
     *
     * @param source to be left alone until completion
     * @param type the type of each element
     * @param op one that the type supports
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part; a multiple of the element's size
     */
    void accumulate(MemorySegment source, DataType type, ReduceOp op, int target, long offset);

    /**
     * Combines each element of pieces of the source into the target's, as one operation.
     *
     * @param source to be left alone until completion
     * @param pieces where the pieces lie, in the buffer and from the offset. Each is whole elements, and lies at a
     *     multiple of the element's size at the target
     * @param type the type of each element
     * @param op one that the type supports
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part; a multiple of the element's size
     */
    void accumulate(MemorySegment source, Pieces pieces, DataType type, ReduceOp op, int target, long offset);

    /**
     * Accumulates, with a request.
     *
     * @param source to be left alone until completion
     * @param type the type of each element
     * @param op one that the type supports
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @return the request, which ends at completion
     */
    Request<Void> accumulateAsync(MemorySegment source, DataType type, ReduceOp op, int target, long offset);

    /**
     * Accumulates, and fills {@code previous}, of the source's length and apart from it, with the old elements. Does
     * not wait.
     *
     * @param source to be left alone until completion
     * @param previous not to be read until completion
     * @param type the type of each element
     * @param op one that the type supports
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     */
    void getAndAccumulate(
            MemorySegment source, MemorySegment previous, DataType type, ReduceOp op, int target, long offset);

    /**
     * Accumulates and fetches, with a request.
     *
     * @param source to be left alone until completion
     * @param previous not to be read until completion
     * @param type the type of each element
     * @param op one that the type supports
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @return the request, which ends at completion
     */
    Request<Void> getAndAccumulateAsync(
            MemorySegment source, MemorySegment previous, DataType type, ReduceOp op, int target, long offset);

    /**
     * Adds to an {@code INT64}, waits, and returns the old value.
     *
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param operand combined with the old value
     * @return the old value
     */
    long fetchAndAdd(int target, long offset, long operand);

    /**
     * Stores {@code value} in an {@code INT64} that holds {@code expected}, waits, and returns the old value.
     *
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param expected what the element must hold for the swap to happen
     * @param value the new value
     * @return the old value, which is {@code expected} if it was replaced
     */
    long compareAndSwap(int target, long offset, long expected, long value);

    /**
     * Applies any atomic but {@code COMPARE_AND_SWAP} to an integer of any width, waits, and returns the old value:
     * signed types sign-extended, unsigned ones zero-extended. Only the operand's low bits count.
     *
     * @param op one that the type supports
     * @param type the type of each element
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param operand combined with the old value
     * @return the old value
     */
    long fetchInteger(AtomicOp op, DataType type, int target, long offset, long operand);

    /**
     * As {@link #fetchInteger}, with a request.
     *
     * @param op one that the type supports
     * @param type the type of each element
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param operand combined with the old value
     * @return the request for the old value
     */
    Request<Long> fetchIntegerAsync(AtomicOp op, DataType type, int target, long offset, long operand);

    /**
     * Compares and swaps an integer of any width, by the rules of {@link #fetchInteger}.
     *
     * @param type the type of each element
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param expected what the element must hold for the swap to happen
     * @param value the new value
     * @return the old value
     */
    long compareAndSwapInteger(DataType type, int target, long offset, long expected, long value);

    /**
     * As {@link #compareAndSwapInteger}, with a request.
     *
     * @param type the type of each element
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param expected what the element must hold for the swap to happen
     * @param value the new value
     * @return the request for the old value
     */
    Request<Long> compareAndSwapIntegerAsync(DataType type, int target, long offset, long expected, long value);

    /**
     * Applies {@code ADD}, {@code SUBTRACT} or {@code SWAP} to a {@code FLOAT32} or {@code FLOAT64}, waits, and returns
     * the old value.
     *
     * @param op one that the type supports
     * @param type the type of each element
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param operand combined with the old value
     * @return the old value
     */
    double fetchFloating(AtomicOp op, DataType type, int target, long offset, double operand);

    /**
     * As {@link #fetchFloating}, with a request.
     *
     * @param op one that the type supports
     * @param type the type of each element
     * @param target a rank of the window, perhaps the caller
     * @param offset bytes from the start of the target's part
     * @param operand combined with the old value
     * @return the request for the old value
     */
    Request<Double> fetchFloatingAsync(AtomicOp op, DataType type, int target, long offset, double operand);

    /**
     * Locks a target. Ranks and threads are served in the order in which they asked. Throws {@code ALREADY_LOCKED} if
     * the calling thread holds a lock on it, and {@code INTERRUPTED} if the thread is interrupted while it waits.
     *
     * @param type shared or exclusive
     * @param target a rank of the window, perhaps the caller
     * @return the epoch, whose close unlocks
     * @throws YonderException {@code WRONG_EPOCH} inside the epoch of a start or a used fence, or on this rank while it
     *     is exposed; {@code PEER_FAILED} if the target has failed
     */
    Epoch lock(LockType type, int target);

    /**
     * Locks as {@link #lock} does, and returns nothing after the timeout. It always asks once, and gives the target two
     * seconds to answer.
     *
     * @param type shared or exclusive
     * @param target a rank of the window, perhaps the caller
     * @param timeout how long to wait for other holders
     * @return the epoch, or nothing after the timeout
     */
    Optional<Epoch> tryLock(LockType type, int target, Duration timeout);

    /**
     * Takes a shared lock on every live rank. It asks all at once, and waits for those that are taken in rank order. Not
     * collective.
     *
     * @return the epoch, whose close unlocks
     * @throws YonderException {@code ALREADY_LOCKED} if the calling thread holds a lock; {@code WRONG_EPOCH} as
     *     {@link #lock} does
     */
    Epoch lockAll();

    /**
     * {@return a lock's epoch, opened without taking the lock} The caller promises that nobody holds or seeks a
     * conflicting one.
     *
     * @param type shared or exclusive
     * @param target a rank of the window, perhaps the caller
     */
    Epoch lockUnchecked(LockType type, int target);

    /**
     * {@return the epoch of {@link #lockAll()}, opened without taking the locks or connecting, on the promise of
     * {@link #lockUnchecked}}
     */
    Epoch lockAllUnchecked();

    /**
     * Opens an epoch on the group's ranks, once each has called {@link #post} for this rank.
     *
     * @param targets ranks of the window
     * @return the epoch, whose close notifies the targets
     * @throws YonderException {@code WRONG_EPOCH} inside the epoch of a lock, another start or a used fence
     */
    Epoch start(Group targets);

    /**
     * Starts without waiting: the caller promises that the targets have posted.
     *
     * @param targets ranks of the window
     * @return the epoch, whose close notifies the targets
     */
    Epoch startUnchecked(Group targets);

    /**
     * Lets the group's ranks {@link #start} on this one. Does not wait.
     *
     * @param origins ranks of the window
     * @return the exposure, whose close waits for the origins
     * @throws YonderException {@code WRONG_EPOCH} inside another exposure or the epoch of a used fence, or while this
     *     rank has itself locked
     */
    Exposure post(Group origins);

    /**
     * Collective: completes every rank's operations and opens an epoch on all ranks, which lasts until the next fence.
     * A lock, start or post may follow a fence that no operation has followed, and ends its epoch.
     *
     * @throws YonderException {@code WRONG_EPOCH} inside an exposure, or the epoch of a lock or a start; the
     *     failure of an operation that this rank sent or was sent
     */
    void fence();

    /**
     * Completes every operation on the target that happened before this call, on any thread. Ignores interrupts.
     *
     * @param target a rank of the window, perhaps the caller
     * @throws YonderException the failure of an operation of an open epoch, unless its request has reported it; {@code WRONG_EPOCH} with no epoch on the
     *     target; {@code PEER_FAILED} if it has failed
     */
    void flush(int target);

    /** Flushes every live target, and then throws if operations were lost. Needs an open epoch. */
    void flushAll();

    /**
     * Waits until the earlier operations on the target have finished with their buffers, and their results are here.
     *
     * @param target a rank of the window, perhaps the caller
     */
    void flushLocal(int target);

    /** Flushes every live target locally. Needs an open epoch. */
    void flushLocalAll();

    /** Orders this thread's plain loads and stores on window memory against those of other ranks. Completes nothing. */
    void sync();

    /**
     * Collective over the live ranks: ends this rank's open epochs, waits for the others and frees the window. It frees
     * what is local even if it throws. A second call does nothing.
     */
    @Override
    void close();
}
