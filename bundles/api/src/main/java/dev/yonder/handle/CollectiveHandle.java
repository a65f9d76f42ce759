package dev.yonder.handle;

import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.HandleFactory;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.osgi.annotation.versioning.ProviderType;

/**
 * One array whose elements are spread over the ranks of a communicator. Transfers name elements by their index in the whole
 * array, may span ranks, and use a dense local buffer. Completion, buffers and errors are as for a {@link Handle}.
 *
 * <p>A transfer's request ends once all its shares have, with the first failure if there was one. The other ranks' shares
 * are still carried out, and a failed rank is always reported through the request.
 *
 * <p>The factories are collective. Every member gives an equal {@link Distribution}, made for the communicator's size, and
 * the same element size in bytes. If they differ, or one rank cannot have its part, all throw.
 */
@ProviderType
public interface CollectiveHandle extends AutoCloseable {
    /**
     * Collective: spreads new, zero-filled memory, which peers on one host reach by load and store.
     *
     * @param communicator the ranks that make it together
     * @param distribution which rank holds each element
     * @param elementSize the bytes of one element; 1 or more
     * @return this rank's view of the array
     * @throws YonderException {@code INVALID_ARGUMENT} if the ranks' arguments differ; {@code NO_RESOURCES} if a rank
     *     has no room for its part
     */
    static CollectiveHandle allocate(Communicator communicator, Distribution distribution, long elementSize) {
        return Factories.of(communicator)
                .factory(HandleFactory.class)
                .allocate(communicator, distribution, elementSize);
    }

    /**
     * Collective: takes each rank's part from the start of its segment, which is as for {@link Registration#over}. If
     * any part is read-only, so is the array.
     *
     * @param communicator the ranks that make it together
     * @param distribution which rank holds each element
     * @param elementSize the bytes of one element; 1 or more
     * @param memory at least as long as this rank's part, and still the caller's
     * @return this rank's view of the array
     * @throws YonderException {@code INVALID_ARGUMENT} if the ranks' arguments differ, or a segment is confined or too
     *     short
     */
    static CollectiveHandle over(
            Communicator communicator, Distribution distribution, long elementSize, MemorySegment memory) {
        return Factories.of(communicator)
                .factory(HandleFactory.class)
                .registerCollective(communicator, distribution, elementSize, Objects.requireNonNull(memory, "memory"));
    }

    /**
     * Collective: makes an array with no memory. Each unbroken piece of a transfer is one untagged call of its rank's
     * {@link #functions()}, with the byte offset in that rank's part. Add them, and pass a barrier, before the first
     * transfer.
     *
     * @param communicator the ranks that make it together
     * @param distribution which rank holds each element
     * @param elementSize the bytes of one element; 1 or more
     * @return this rank's view of the array
     * @throws YonderException {@code INVALID_ARGUMENT} if the ranks' arguments differ; {@code LIMIT_EXCEEDED} for an
     *     element past {@link Functions#MAX_BYTES}
     */
    static CollectiveHandle ofFunctions(Communicator communicator, Distribution distribution, long elementSize) {
        return Factories.of(communicator)
                .factory(HandleFactory.class)
                .registerCollective(communicator, distribution, elementSize, null);
    }

    /** {@return where the elements lie} */
    Distribution distribution();

    /** {@return the size of an element in bytes} */
    long elementSize();

    /** {@return this rank's part: its elements side by side, in rising order} Empty if the array has no memory. */
    MemorySegment memory();

    /** {@return the functions of this rank's part} */
    Functions functions();

    /**
     * {@return a raw handle on the part of one rank of the communicator} Its bytes serve ranks outside it too.
     *
     * @param rank a rank of the communicator
     */
    Handle part(int rank);

    /**
     * Writes the whole source, a whole number of elements, from element {@code first} on.
     *
     * @param source to be left alone until the request ends
     * @param first an index in the whole array
     * @return the request, which ends when every share is visible at its rank
     */
    Request<Void> putAsync(MemorySegment source, long first);

    /**
     * Writes a region's elements from the start of the source.
     *
     * @param source to be left alone until the request ends
     * @param region indexes in the whole array
     * @return the request, which ends when every share is visible at its rank
     */
    Request<Void> putAsync(MemorySegment source, Region region);

    /**
     * Fills the whole destination, a whole number of elements, from element {@code first} on.
     *
     * @param destination not to be read until the request ends
     * @param first an index in the whole array
     * @return the request, which ends when every share is here
     */
    Request<Void> getAsync(MemorySegment destination, long first);

    /**
     * Reads a region's elements into the start of the destination.
     *
     * @param destination not to be read until the request ends
     * @param region indexes in the whole array
     * @return the request, which ends when every share is here
     */
    Request<Void> getAsync(MemorySegment destination, Region region);

    /**
     * Collective over the live ranks: completes this rank's transfers with memory, serves the others until they close too,
     * and unregisters as {@link Registration#close()} does. It frees what is local even if it throws. A second call does
     * nothing.
     */
    @Override
    void close();
}
