package dev.yonder.core.collective;

import dev.yonder.Blocks;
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
        Received blocks = exchangeSizesAndAllocate(call, Algorithm.ALLTOALL, byteSizes, source, allocator);
        call.bulk().alltoall(source, startsOf(byteSizes), blocks.all, blocks.starts);
        return blocks;
    }

    /** Gives the blocks to the call's root, or with no root to all. */
    static Blocks gather(Collective call, MemorySegment source, SegmentAllocator allocator) {
        long[] byteSizes = {source.byteSize()};
        Received blocks = exchangeSizesAndAllocate(call, Algorithm.ALLGATHER, byteSizes, source, allocator);
        call.bulk().gather(source, blocks.all, blocks.starts, call.root);
        return blocks;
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

    private static Received exchangeSizesAndAllocate(
            Collective call, Algorithm algorithm, long[] byteSizes, MemorySegment source, SegmentAllocator allocator) {
        long[] incoming = new long[call.size];
        call.perform(algorithm, MemorySegment.ofArray(byteSizes), MemorySegment.ofArray(incoming), Long.BYTES);
        long[] starts = startsOf(incoming);
        long total = starts[call.size];
        MemorySegment all = call.allocate(allocator, total);
        if (total > 0 && source.byteSize() > 0 && all.asOverlappingSlice(source).isPresent()) {
            throw Checks.invalid("the allocator's " + total + " bytes overlap the source");
        }
        return new Received(all, starts);
    }
}
