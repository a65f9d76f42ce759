package dev.yonder.services.handle;

import dev.yonder.Pieces;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Region;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * Splits a region of an array into pieces of the ranks' parts and of a dense buffer. It visits only the blocks that the
 * region touches. It collects each rank's short pieces in lists, so that a cyclic distribution does not cost one
 * operation for each element. An instance is used once, by one thread.
 */
final class RegionSplitter {
    private static final int PIECES_PER_LIST = 1024;
    /** From this many strided elements on, a block is described by its stride and not listed. */
    private static final int LONG_RUN = 32;

    private final Distribution distribution;
    private final long elementSize;
    private final long maxPieceBytes;
    private final Sink sink;
    private final Map<Integer, PieceList> lists = new HashMap<>();

    /** Receives the pieces. */
    interface Sink {
        /** The pieces are relative to the two offsets, which are in bytes. */
        void accept(int rank, long localOffset, Pieces pieces, long remoteOffset);
    }

    private final class PieceList {
        private final int rank;
        private long[] local = new long[4];
        private long[] remote = new long[4];
        private long[] lengths = new long[4];
        private int size;

        PieceList(int rank) {
            this.rank = rank;
        }

        void add(long localOffset, long remoteOffset, long length) {
            if (size == local.length) {
                resize(2 * size);
            }
            local[size] = localOffset;
            remote[size] = remoteOffset;
            lengths[size++] = length;
            if (size == PIECES_PER_LIST) {
                flush();
            }
        }

        void flush() {
            if (size > 0) {
                resize(size);
                sink.accept(rank, 0, Pieces.listed(local, remote, lengths), 0);
                size = 0;
            }
        }

        private void resize(int capacity) {
            if (capacity != local.length) {
                local = Arrays.copyOf(local, capacity);
                remote = Arrays.copyOf(remote, capacity);
                lengths = Arrays.copyOf(lengths, capacity);
            }
        }
    }

    /** A piece is at most {@code maxPieceBytes} long, unless one element is longer. */
    RegionSplitter(Distribution distribution, long elementSize, long maxPieceBytes, Sink sink) {
        this.distribution = distribution;
        this.elementSize = elementSize;
        this.maxPieceBytes = maxPieceBytes;
        this.sink = sink;
    }

    /** The region's elements must all exist. */
    void split(Region region) {
        long count = region.count();
        long stride = region.stride();
        long maxRun = stride == 1 ? Math.max(1, maxPieceBytes / elementSize) : Long.MAX_VALUE;
        for (long done = 0; done < count; ) {
            long element = region.first() + done * stride;
            long inBlock = Math.ceilDiv(distribution.blockEnd(element) - element, stride);
            long run = Math.min(Math.min(inBlock, count - done), maxRun);
            addRun(distribution.rankOf(element), done, distribution.localIndexOf(element), run, stride);
            done += run;
        }
        lists.values().forEach(PieceList::flush);
    }

    /** Adds a run of elements of one block, given the first one's index in the buffer and in the rank's part. */
    private void addRun(int rank, long bufferIndex, long partIndex, long run, long stride) {
        long local = bufferIndex * elementSize;
        long remote = partIndex * elementSize;
        if (stride > 1 && run >= LONG_RUN) {
            sink.accept(rank, local, Pieces.strided(run, elementSize, elementSize, stride * elementSize), remote);
            return;
        }
        PieceList list = lists.computeIfAbsent(rank, PieceList::new);
        if (stride == 1) {
            list.add(local, remote, run * elementSize);
            return;
        }
        for (long i = 0; i < run; i++) {
            list.add(local + i * elementSize, remote + i * stride * elementSize, elementSize);
        }
    }
}
