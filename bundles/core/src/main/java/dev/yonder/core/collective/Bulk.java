package dev.yonder.core.collective;

import dev.yonder.core.memory.Copies;
import java.lang.foreign.MemorySegment;

/**
 * Moves the blocks of a large collective between the members, a chunk at a time. Blocks lie side by side, and are named by an
 * array of their starts, with the end of the last one after them. For the thread that has the collective.
 *
 * <p>A sender waits for a ready message from its receiver before each window of a block but the first. That bounds the unexpected
 * data that a rank holds while it waits for another.
 */
final class Bulk {
    private static final int CHUNKS_IN_RING = 16;
    private static final int CHUNKS_IN_BURST = 4;

    final BulkReductions reductions;

    private final Steps steps;
    private final int rank;
    private final int size;
    private final int chunkBytes;
    private final long windowBytes;
    private final long[] equalStarts;

    // By member: where the block for it starts and how long it is, and the same for the block from it.
    private final long[] outAt;
    private final long[] outLength;
    private final long[] inAt;
    private final long[] inLength;

    Bulk(Steps steps, int rank, int size, long ringBytes) {
        this.steps = steps;
        this.rank = rank;
        this.size = size;
        chunkBytes = (int) (ringBytes / CHUNKS_IN_RING);
        windowBytes = 4 * ringBytes;
        reductions = new BulkReductions(steps, rank, size, chunkBytes);
        equalStarts = new long[size + 1];
        outAt = new long[size];
        outLength = new long[size];
        inAt = new long[size];
        inLength = new long[size];
    }

    /** Returns the starts of blocks of one length, until the next call. */
    long[] equalBlocks(long each) {
        for (int member = 0; member <= size; member++) {
            equalStarts[member] = member * each;
        }
        return equalStarts;
    }

    /** Passes the root's buffer down a binary tree, in which every rank works on another chunk. */
    void broadcast(MemorySegment buffer, int root) {
        int place = (rank - root + size) % size;
        int parent = ((place - 1) / 2 + root) % size;
        for (long at = 0; at < buffer.byteSize(); at += chunkBytes) {
            int length = (int) Math.min(chunkBytes, buffer.byteSize() - at);
            if (place != 0) {
                if (startsWindow(at)) {
                    steps.sendReady(parent);
                }
                steps.receive(parent, buffer, at, length);
            }
            for (int child = 2 * place + 1; child < Math.min(size, 2 * place + 3); child++) {
                if (startsWindow(at)) {
                    steps.awaitReady((child + root) % size);
                }
                steps.send((child + root) % size, buffer, at, length);
            }
        }
    }

    private boolean startsWindow(long at) {
        return at > 0 && at % windowBytes == 0;
    }

    /** Gives each member's source to the root, or with no root to all. The buffers may overlap in any way. */
    void gather(MemorySegment source, MemorySegment destination, long[] starts, int root) {
        boolean receives = root == Collective.NO_ROOT || root == rank;
        if (receives) {
            Copies.copy(source, 0, destination, starts[rank], source.byteSize());
        }
        for (int member = 0; member < size; member++) {
            outAt[member] = receives ? starts[rank] : 0;
            outLength[member] = root == Collective.NO_ROOT || root == member ? source.byteSize() : 0;
            inAt[member] = starts[member];
            inLength[member] = receives ? starts[member + 1] - starts[member] : 0;
        }
        exchange(receives ? destination : source, destination, false);
    }

    /** The starts are read on the root alone. The buffers may overlap in any way. */
    void scatter(MemorySegment source, long[] starts, MemorySegment destination, int root) {
        for (int member = 0; member < size; member++) {
            outAt[member] = rank == root ? starts[member] : 0;
            outLength[member] = rank == root ? starts[member + 1] - starts[member] : 0;
            inAt[member] = 0;
            inLength[member] = member == root ? destination.byteSize() : 0;
        }
        exchange(source, destination, false);
        if (rank == root) {
            Copies.copy(source, starts[rank], destination, 0, destination.byteSize());
        }
    }

    /** The buffers are apart, or are one with equal blocks. */
    void alltoall(MemorySegment source, long[] sourceStarts, MemorySegment destination, long[] destinationStarts) {
        for (int member = 0; member < size; member++) {
            outAt[member] = sourceStarts[member];
            outLength[member] = sourceStarts[member + 1] - sourceStarts[member];
            inAt[member] = destinationStarts[member];
            inLength[member] = destinationStarts[member + 1] - destinationStarts[member];
        }
        exchange(source, destination, true);
    }

    /** Sends a burst of each block, and then receives the same part of each. Its own block is copied while those travel. */
    private void exchange(MemorySegment source, MemorySegment destination, boolean copyOwn) {
        if (!copyOwn) {
            outLength[rank] = 0;
            inLength[rank] = 0;
        }
        long longest = 0;
        for (int member = 0; member < size; member++) {
            longest = Math.max(longest, Math.max(outLength[member], inLength[member]));
        }
        long burstBytes = (long) CHUNKS_IN_BURST * chunkBytes;
        for (long at = 0; at < longest; at += burstBytes) {
            for (int step = 1; step < size && startsWindow(at); step++) {
                int member = (rank + size - step) % size;
                if (at < inLength[member]) {
                    steps.sendReady(member);
                }
            }
            for (int step = 1; step < size; step++) {
                sendBurst((rank + step) % size, source, at, at + burstBytes);
            }
            if (at < inLength[rank]) {
                long length = Math.min(burstBytes, inLength[rank] - at);
                MemorySegment.copy(source, outAt[rank] + at, destination, inAt[rank] + at, length);
            }
            for (int step = 1; step < size; step++) {
                receiveBurst((rank + size - step) % size, destination, at, at + burstBytes);
            }
        }
    }

    private void sendBurst(int member, MemorySegment source, long from, long to) {
        long end = Math.min(to, outLength[member]);
        if (from < end && startsWindow(from)) {
            steps.awaitReady(member);
        }
        for (long at = from; at < end; at += chunkBytes) {
            steps.send(member, source, outAt[member] + at, (int) Math.min(chunkBytes, end - at));
        }
    }

    private void receiveBurst(int member, MemorySegment destination, long from, long to) {
        long end = Math.min(to, inLength[member]);
        for (long at = from; at < end; at += chunkBytes) {
            steps.receive(member, destination, inAt[member] + at, (int) Math.min(chunkBytes, end - at));
        }
    }
}
