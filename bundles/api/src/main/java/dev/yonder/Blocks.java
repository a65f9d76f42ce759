package dev.yonder;

import java.lang.foreign.MemorySegment;
import org.osgi.annotation.versioning.ProviderType;

/** What a collective of unequal blocks has received: one block from each member, side by side in rank order. */
@ProviderType
public interface Blocks {
    /** {@return all the blocks, in the memory that the allocator gave} */
    MemorySegment all();

    /**
     * {@return one member's block, as a slice of {@link #all()}}
     *
     * @param rank a rank of the communicator
     * @throws YonderException {@code INVALID_ARGUMENT} for a rank that is no member
     */
    MemorySegment from(int rank);
}
