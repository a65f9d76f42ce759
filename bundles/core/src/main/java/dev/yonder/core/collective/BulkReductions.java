package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.Elements;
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

    /** The results of groups of other members, one for each level of the grouping. */
    private final Scratch[] groups;

    /** This rank's chunk, if it has no destination. */
    private final Scratch own = new Scratch();

    private DataType type = DataType.BYTE;
    private ReduceOp op = ReduceOp.REPLACE;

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
        this.type = type;
        this.op = op;
        totalBytes = source.byteSize();
        long slices = Math.ceilDiv(totalBytes, (long) maxChunkBytes * size);
        chunkBytes = Math.max(MIN_CHUNK_BYTES, (Math.ceilDiv(totalBytes, slices * size) + 63) & -64);
        memberStride = chunkBytes;
        sliceStride = chunkBytes * size;
        shareBytes = slices * chunkBytes;
        boolean receives = root == Collective.NO_ROOT || root == rank;
        MemorySegment target = receives ? destination : own.segmentOf(chunkBytes);
        sendChunks(source, 0);
        for (long slice = 0; slice < slices; slice++) {
            sendChunks(source, slice + 1);
            long to = receives ? startOf(rank, slice) : 0;
            int length = combine(source, slice, target, to);
            for (int step = 1; step < size && length > 0; step++) {
                int member = (rank + step) % size;
                if (root == Collective.NO_ROOT || root == member) {
                    steps.send(member, target, to, length);
                }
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
        this.type = type;
        this.op = op;
        totalBytes = source.byteSize();
        chunkBytes = maxChunkBytes;
        memberStride = destination.byteSize();
        sliceStride = chunkBytes;
        shareBytes = destination.byteSize();
        sendChunks(source, 0);
        for (long slice = 0; slice * chunkBytes < shareBytes; slice++) {
            sendChunks(source, slice + 1);
            combine(source, slice, destination, slice * chunkBytes);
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

    /**
     * Leaves the result of this rank's chunk in the target, and returns its length. Every operation but {@code REPLACE} commutes,
     * so lower groups are combined into this rank's elements as higher ones are.
     */
    private int combine(MemorySegment source, long slice, MemorySegment target, long to) {
        int length = lengthOf(rank, slice);
        long from = startOf(rank, slice);
        if (length > 0 && !(source.equals(target) && from == to)) {
            Copies.copy(source, from, target, to, length);
        }
        for (int width = 1; width < size && length > 0; width *= 2) {
            int first = (rank ^ width) & -width;
            if (first < rank && op == ReduceOp.REPLACE) {
                receiveGroup(first, width, length);
            } else if (first < size) {
                combineGroup(first, width, target, to, length);
            }
        }
        return length;
    }

    /** Combines the chunks of the group that starts at a member into the target. The last group may lack members. */
    private void combineGroup(int first, int width, MemorySegment target, long to, int length) {
        if (width == 1 || first + 1 == size) {
            steps.receive(first, target, to, length, type, op);
        } else {
            Elements.reduce(type, op, receiveGroup(first, width, length), 0, target, to, length);
        }
    }

    private MemorySegment receiveGroup(int first, int width, int length) {
        MemorySegment group = groups[Integer.numberOfTrailingZeros(width)].segmentOf(length);
        steps.receive(first, group, 0, length);
        for (int next = 1; next < width && first + next < size; next *= 2) {
            combineGroup(first + next, next, group, 0, length);
        }
        return group;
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
