package dev.yonder.core.collective;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import java.lang.foreign.MemorySegment;

/** Refuses the arguments of a communicator's calls, before the call is made. */
final class Checks {
    private Checks() {}

    /** Checks a source, and a destination that is some times as long. */
    static void gathered(MemorySegment source, MemorySegment destination, int times) {
        Buffers.checkSource(source);
        Buffers.checkDestination(destination);
        if (!isMultiple(destination, source, times)) {
            throw wrongLength("destination", destination, times, "source", source);
        }
    }

    /** Checks a destination, and a source that is some times as long. */
    static void scattered(MemorySegment source, MemorySegment destination, int times) {
        Buffers.checkSource(source);
        Buffers.checkDestination(destination);
        if (!isMultiple(source, destination, times)) {
            throw wrongLength("source", source, times, "destination", destination);
        }
    }

    private static boolean isMultiple(MemorySegment whole, MemorySegment part, int times) {
        return Math.multiplyHigh(part.byteSize(), times) == 0 && part.byteSize() * times == whole.byteSize();
    }

    private static YonderException wrongLength(
            String name, MemorySegment whole, int times, String partName, MemorySegment part) {
        return invalid("the %s has %d bytes, but needs %d times the %s's %d"
                .formatted(name, whole.byteSize(), times, partName, part.byteSize()));
    }

    static void reduction(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        gathered(source, destination, 1);
        Buffers.checkElements(type, op, source.byteSize());
    }

    /** Returns the length of one of the source's equal blocks. */
    static long alltoall(MemorySegment source, MemorySegment destination, int members) {
        gathered(source, destination, 1);
        if (source.byteSize() % members != 0) {
            throw invalid(source.byteSize() + " bytes are not " + members + " equal blocks");
        }
        return source.byteSize() / members;
    }

    static void apartOrOneBlock(MemorySegment source, MemorySegment destination) {
        long shift = destination.address() - source.address();
        if (destination.byteSize() > 0
                && shift % destination.byteSize() != 0
                && source.asOverlappingSlice(destination).isPresent()) {
            throw invalid(
                    "the destination of %d bytes overlaps the source from its byte %d, and is not one of its blocks"
                            .formatted(destination.byteSize(), shift));
        }
    }

    static void hasIdentity(ReduceOp op) {
        if (op == ReduceOp.REPLACE) {
            throw invalid("exclusiveScan needs an identity for rank 0, and REPLACE has none");
        }
    }

    /** Returns a copy of the sizes of a source's blocks. */
    static long[] blockSizes(MemorySegment source, long[] byteSizes, int members) {
        Buffers.checkSource(source);
        long[] sizes = byteSizes.clone();
        if (sizes.length != members) {
            throw invalid(sizes.length + " sizes were given for " + members + " members");
        }
        long total = 0;
        for (int member = 0; member < members; member++) {
            if (sizes[member] < 0 || sizes[member] > Long.MAX_VALUE - total) {
                throw invalid("the block for rank " + member + " cannot have " + sizes[member] + " bytes");
            }
            total += sizes[member];
        }
        if (total != source.byteSize()) {
            throw invalid("the sizes add up to " + total + " bytes, but the source has " + source.byteSize());
        }
        return sizes;
    }

    static void tag(int tag) {
        if (tag < 0) {
            throw invalid("a message cannot have the tag " + tag + "; tags are 0 or more");
        }
    }

    static void wanted(LocalContext context, int origin, int tag) {
        if (origin != Communicator.ANY) {
            context.checkRank("origin", origin);
        }
        if (tag != Communicator.ANY) {
            tag(tag);
        }
    }

    static YonderException invalid(String text) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, text);
    }
}
