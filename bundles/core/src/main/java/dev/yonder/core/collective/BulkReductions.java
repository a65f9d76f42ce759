package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Large reductions. The elements are cut into slices, and each slice into a chunk for each member. That member combines the
 * chunk from all, in the grouping of the {@link Rounds}, and sends the result to those that need it. A rank sends the next
 * slice and takes the results of the last one while it works on this. For the thread that has the collective.
 */
final class BulkReductions {
    /** A shorter chunk is not worth a step of its own. */
    private static final long MIN_CHUNK_BYTES = 4096;

    private final Steps steps;
    private final int rank;
    private final int size;
    private final int maxChunkBytes;

    /** The groups that are not yet joined, lowest ranks first. */
    private final Scratch[] groups;

    // Member m's chunk of slice s starts at m * memberStride + s * sliceStride.
    private long memberStride;
    private long sliceStride;
    private long chunkBytes;
    private long totalBytes;

    /** The most that one member combines. */
    private long shareBytes;

    BulkReductions(Steps steps, int rank, int size, int maxChunkBytes) {
        this.steps = steps;
        this.rank = rank;
        this.size = size;
        this.maxChunkBytes = maxChunkBytes;
        groups = new Scratch[Integer.SIZE - Integer.numberOfLeadingZeros(size)];
        Arrays.setAll(groups, _ -> new Scratch());
    }

    /** Gives the result to the root, or with no root to all. The buffers are apart or the same. */
    void reduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op, int root) {
        totalBytes = source.byteSize();
        long slices = Math.ceilDiv(totalBytes, (long) maxChunkBytes * size);
        chunkBytes = Math.max(MIN_CHUNK_BYTES, (Math.ceilDiv(totalBytes, slices * size) + 63) & -64);
        memberStride = chunkBytes;
        sliceStride = chunkBytes * size;
        shareBytes = slices * chunkBytes;
        boolean receives = root == Collective.NO_ROOT || root == rank;
        sendChunks(source, 0);
        for (long slice = 0; slice < slices; slice++) {
            sendChunks(source, slice + 1);
            int length = combine(source, slice, type, op);
            for (int step = 1; step < size && length > 0; step++) {
                int member = (rank + step) % size;
                if (root == Collective.NO_ROOT || root == member) {
                    steps.send(member, groups[0].segment, 0, length);
                }
            }
            if (receives && length > 0) {
                groups[0].store(0, destination, startOf(rank, slice), length);
            }
            if (receives && slice > 0) {
                receiveResults(destination, slice - 1);
            }
        }
        if (receives) {
            receiveResults(destination, slices - 1);
        }
    }

    /** The destination is apart from the source, or is one of its blocks. */
    void reduceScatter(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        totalBytes = source.byteSize();
        chunkBytes = maxChunkBytes;
        memberStride = destination.byteSize();
        sliceStride = chunkBytes;
        shareBytes = destination.byteSize();
        sendChunks(source, 0);
        for (long slice = 0; slice * chunkBytes < shareBytes; slice++) {
            sendChunks(source, slice + 1);
            int length = combine(source, slice, type, op);
            groups[0].store(0, destination, slice * chunkBytes, length);
        }
    }

    private long startOf(int member, long slice) {
        return member * memberStride + slice * sliceStride;
    }

    private int lengthOf(int member, long slice) {
        return (int) Math.clamp(
                Math.min(shareBytes - slice * chunkBytes, totalBytes - startOf(member, slice)), 0, chunkBytes);
    }

    private void sendChunks(MemorySegment source, long slice) {
        for (int step = 1; step < size; step++) {
            int member = (rank + step) % size;
            int length = lengthOf(member, slice);
            if (length > 0) {
                steps.send(member, source, startOf(member, slice), length);
            }
        }
    }

    /** Leaves the result of this rank's chunk in the first group, and returns its length. */
    private int combine(MemorySegment source, long slice, DataType type, ReduceOp op) {
        int length = lengthOf(rank, slice);
        int open = 0;
        for (int member = 0; member < size && length > 0; member++) {
            Scratch next = groups[open++];
            next.reserve(length);
            if (member == rank) {
                next.load(source, startOf(rank, slice), 0, length);
            } else {
                steps.receive(member, next.segment, 0, length);
            }
            for (int left = member + 1 == size ? 1 : Integer.bitCount(member + 1); open > left; open--) {
                groups[open - 2].combine(groups[open - 1], type, op, length);
            }
        }
        return length;
    }

    private void receiveResults(MemorySegment destination, long slice) {
        for (int step = 1; step < size; step++) {
            int member = (rank + size - step) % size;
            int length = lengthOf(member, slice);
            if (length > 0) {
                steps.receive(member, destination, startOf(member, slice), length);
            }
        }
    }
}
