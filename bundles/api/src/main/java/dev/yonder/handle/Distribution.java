package dev.yonder.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The map of a {@link CollectiveHandle}. It cuts the elements into consecutive blocks and gives each block to a rank, which
 * keeps its blocks side by side in rising order. Immutable. Factories throw {@code INVALID_ARGUMENT}, and queries
 * {@code OUT_OF_BOUNDS}, for values that make no sense.
 */
public final class Distribution {
    private static final int MAX_BLOCKS = 1 << 24;

    private final int ranks;
    private final long elements;
    /** The length of a cyclic map's blocks. */
    private final long blockLength;
    /** Null when cyclic. */
    private final @Nullable Table table;

    /** The blocks that are not empty. */
    private static final class Table {
        final long[] ends;
        final int[] owners;
        /** For each block, its elements' local indexes less their global ones. */
        final long[] shifts;

        final long[] counts;

        Table(int ranks, long[] lengths, int[] blockRanks) {
            int blocks =
                    (int) Arrays.stream(lengths).filter(length -> length != 0).count();
            ends = new long[blocks];
            owners = new int[blocks];
            shifts = new long[blocks];
            counts = new long[ranks];
            long start = 0;
            for (int given = 0, block = 0; given < lengths.length; given++) {
                int rank = blockRanks[given];
                long length = lengths[given];
                if (rank < 0 || rank >= ranks || length < 0 || length > Long.MAX_VALUE - start) {
                    throw invalid("block %d cannot have %d elements from %d on, on rank %d of %d"
                            .formatted(given, length, start, rank, ranks));
                }
                if (length > 0) {
                    owners[block] = rank;
                    shifts[block] = counts[rank] - start;
                    counts[rank] += length;
                    start += length;
                    ends[block++] = start;
                }
            }
        }

        int blockOf(long element) {
            int found = Arrays.binarySearch(ends, element);
            return found >= 0 ? found + 1 : -found - 1;
        }
    }

    private Distribution(int ranks, long elements, long blockLength, @Nullable Table table) {
        this.ranks = ranks;
        this.elements = elements;
        this.blockLength = blockLength;
        this.table = table;
    }

    /**
     * {@return a distribution that gives each rank one block, in rank order} The first {@code elements % ranks} ranks
     * get one element more than the rest.
     *
     * @param ranks the size of the communicator that it is for
     * @param elements the length of the whole array
     */
    public static Distribution block(int ranks, long elements) {
        checkShape(ranks, elements, 1);
        checkBlockCount(ranks);
        long[] lengths = new long[ranks];
        int[] owners = new int[ranks];
        Arrays.setAll(lengths, rank -> elements / ranks + (rank < elements % ranks ? 1 : 0));
        Arrays.setAll(owners, rank -> rank);
        return listed(ranks, lengths, owners);
    }

    /**
     * {@return a distribution that deals blocks of one length to the ranks in turn} The last may be shorter.
     *
     * @param ranks the size of the communicator that it is for
     * @param elements the length of the whole array
     * @param blockLength the elements of one block; 1 or more
     */
    public static Distribution cyclic(int ranks, long elements, long blockLength) {
        checkShape(ranks, elements, blockLength);
        return new Distribution(ranks, elements, blockLength, null);
    }

    /**
     * {@return a distribution that gives blocks of one length to the ranks that a function names} The function is
     * called here, once for each block number, and not kept. More than 2<sup>24</sup> blocks throw
     * {@code LIMIT_EXCEEDED}.
     *
     * @param ranks the size of the communicator that it is for
     * @param elements the length of the whole array
     * @param blockLength the elements of one block; 1 or more
     * @param rankOfBlock gives the rank of each block number, from 0
     */
    public static Distribution custom(int ranks, long elements, long blockLength, LongToIntFunction rankOfBlock) {
        checkShape(ranks, elements, blockLength);
        long[] lengths = new long[checkBlockCount(Math.ceilDiv(elements, blockLength))];
        int[] owners = new int[lengths.length];
        Arrays.setAll(lengths, block -> Math.min(blockLength, elements - block * blockLength));
        Arrays.setAll(owners, rankOfBlock::applyAsInt);
        return listed(ranks, lengths, owners);
    }

    /**
     * {@return a distribution of up to 2<sup>24</sup> listed blocks, each with its length, which may be 0, and its
     * rank} The arrays are not kept.
     *
     * @param ranks the size of the communicator that it is for
     * @param blockLengths the elements of each block
     * @param blockRanks the rank of each block
     */
    public static Distribution listed(int ranks, long[] blockLengths, int[] blockRanks) {
        checkShape(ranks, 0, 1);
        if (checkBlockCount(blockLengths.length) != blockRanks.length) {
            throw invalid(blockLengths.length + " lengths and " + blockRanks.length + " ranks do not pair up");
        }
        Table table = new Table(ranks, blockLengths, blockRanks);
        return new Distribution(ranks, Arrays.stream(table.counts).sum(), 0, table);
    }

    private static void checkShape(int ranks, long elements, long blockLength) {
        if (ranks < 1) {
            throw invalid("a distribution cannot have " + ranks + " ranks");
        }
        if (elements < 0) {
            throw invalid("a distribution cannot have " + elements + " elements");
        }
        if (blockLength < 1) {
            throw invalid("a distribution cannot have blocks of " + blockLength + " elements");
        }
    }

    private static int checkBlockCount(long blocks) {
        if (blocks > MAX_BLOCKS) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    blocks + " blocks are past the limit of " + MAX_BLOCKS + "; only a cyclic distribution has none");
        }
        return (int) blocks;
    }

    private static YonderException invalid(String problem) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
    }

    /** {@return the number of ranks} */
    public int ranks() {
        return ranks;
    }

    /** {@return the number of elements} */
    public long elements() {
        return elements;
    }

    /**
     * {@return how many elements a rank holds}
     *
     * @param rank from 0 to below {@link #ranks()}
     */
    public long elementsOn(int rank) {
        checkIndex("rank", rank, ranks);
        if (table != null) {
            return table.counts[rank];
        }
        long whole = elements / blockLength;
        long next = whole % ranks;
        return whole / ranks * blockLength + (rank < next ? blockLength : rank == next ? elements % blockLength : 0);
    }

    /**
     * {@return the rank that holds an element}
     *
     * @param element an index in the whole array
     */
    public int rankOf(long element) {
        checkIndex("element", element, elements);
        return table != null ? table.owners[table.blockOf(element)] : (int) (element / blockLength % ranks);
    }

    /**
     * {@return an element's index in its rank's part}
     *
     * @param element an index in the whole array
     */
    public long localIndexOf(long element) {
        checkIndex("element", element, elements);
        return table != null
                ? element + table.shifts[table.blockOf(element)]
                : element / blockLength / ranks * blockLength + element % blockLength;
    }

    /**
     * {@return the index just past an element's block}
     *
     * @param element an index in the whole array
     */
    public long blockEnd(long element) {
        checkIndex("element", element, elements);
        return table != null
                ? table.ends[table.blockOf(element)]
                : element + Math.min(blockLength - element % blockLength, elements - element);
    }

    private void checkIndex(String what, long index, long count) {
        if (index < 0 || index >= count) {
            throw new YonderException(ErrorCode.OUT_OF_BOUNDS, "there is no " + what + " " + index + " in " + this);
        }
    }

    /**
     * {@return whether both are cyclic with the same numbers, or both are not and have the same blocks}
     *
     * @param other any object
     */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Distribution that
                && ranks == that.ranks
                && elements == that.elements
                && blockLength == that.blockLength
                && (table == null
                        || (that.table != null
                                && Arrays.equals(table.ends, that.table.ends)
                                && Arrays.equals(table.owners, that.table.owners)));
    }

    /** {@return a value that is the same in every process} */
    @Override
    public int hashCode() {
        long mixed = 0;
        for (int block = 0; table != null && block < table.ends.length; block++) {
            mixed = Long.rotateLeft((mixed ^ table.ends[block]) * 0x9e3779b97f4a7c15L, 29) + table.owners[block];
        }
        return Objects.hash(ranks, elements, blockLength, mixed);
    }

    @Override
    public String toString() {
        return "%d elements on %d ranks, in %s"
                .formatted(
                        elements,
                        ranks,
                        table == null ? "cyclic blocks of " + blockLength : table.ends.length + " blocks");
    }
}
