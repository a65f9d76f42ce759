package dev.yonder.core.collective;

import dev.yonder.Blocks;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;

/** The collectives of unequal blocks, inside a call that has begun. The sizes travel first, and the blocks in {@link Bulk}. */
final class UnequalBlocks {
    private UnequalBlocks() {}

    @SuppressWarnings("ArrayRecordComponent") // Nothing else has the array.
    private record Received(MemorySegment all, long[] starts) implements Blocks {
        @Override
        public MemorySegment from(int rank) {
            LocalContext.checkRank("rank", rank, starts.length - 1);
            return all.asSlice(starts[rank], starts[rank + 1] - starts[rank]);
        }

        @Override
        public String toString() {
            return (starts.length - 1) + " blocks of " + all.byteSize() + " bytes in all";
        }
    }

    static Blocks alltoall(Collective call, MemorySegment source, long[] byteSizes, SegmentAllocator allocator) {
        long[] incoming = new long[call.size];
        call.perform(Algorithm.ALLTOALL, MemorySegment.ofArray(byteSizes), MemorySegment.ofArray(incoming), Long.BYTES);
        long[] starts = startsOf(incoming);
        MemorySegment all = allocate(call, allocator, starts[call.size], source);
        call.bulk().alltoall(source, startsOf(byteSizes), all, starts);
        return new Received(all, starts);
    }

    /** Gives the blocks to the call's root, or with no root to all. */
    static Blocks gather(Collective call, MemorySegment source, SegmentAllocator allocator) {
        long[] incoming = new long[call.size];
        MemorySegment own = MemorySegment.ofArray(new long[] {source.byteSize()});
        call.perform(Algorithm.ALLGATHER, own, MemorySegment.ofArray(incoming), Long.BYTES);
        long[] starts = startsOf(incoming);
        MemorySegment all = allocate(call, allocator, starts[call.size], source);
        call.bulk().gather(source, all, starts, call.root);
        return new Received(all, starts);
    }

    /** The sizes are empty except on the root. */
    static MemorySegment scatter(Collective call, MemorySegment source, long[] byteSizes, SegmentAllocator allocator) {
        long[] incoming = new long[1];
        call.perform(Algorithm.SCATTER, MemorySegment.ofArray(byteSizes), MemorySegment.ofArray(incoming), Long.BYTES);
        MemorySegment block = call.allocate(allocator, incoming[0]);
        call.bulk().scatter(source, startsOf(byteSizes), block, call.root);
        return block;
    }

    private static long[] startsOf(long[] byteSizes) {
        long[] starts = new long[byteSizes.length + 1];
        for (int member = 0; member < byteSizes.length; member++) {
            starts[member + 1] = Math.addExact(starts[member], byteSizes[member]);
        }
        return starts;
    }

    private static MemorySegment allocate(
            Collective call, SegmentAllocator allocator, long byteSize, MemorySegment source) {
        MemorySegment memory = call.allocate(allocator, byteSize);
        if (byteSize > 0
                && source.byteSize() > 0
                && memory.asOverlappingSlice(source).isPresent()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "the allocator's " + byteSize + " bytes overlap the source");
        }
        return memory;
    }
}
