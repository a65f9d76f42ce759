package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import java.lang.foreign.MemorySegment;

/** Allocates and checks the buffers of transfers. */
final class Segments {
    private Segments() {}

    static MemorySegment alignedCopy(MemorySegment data) {
        return Buffers.allocate(data.byteSize()).copyFrom(data);
    }

    static YonderException outOfHeap(long byteSize) {
        return new YonderException(ErrorCode.NO_RESOURCES, "the heap has no room for " + byteSize + " bytes");
    }

    /** Refuses a buffer that the caller cannot use, or that is shorter than a transfer needs. */
    static void check(MemorySegment buffer, boolean isSource, long neededBytes) {
        Buffers.check(buffer, isSource);
        if (neededBytes > buffer.byteSize()) {
            throw invalid(
                    "the transfer needs " + neededBytes + " bytes, but the local buffer has " + buffer.byteSize());
        }
    }

    /** Returns the number of elements in a buffer, and refuses one that ends within an element. */
    static long elementsIn(MemorySegment buffer, long elementSize) {
        if (elementSize > 1 && buffer.byteSize() % elementSize != 0) {
            throw invalid(buffer.byteSize() + " bytes are not a whole number of elements of " + elementSize + " bytes");
        }
        return buffer.byteSize() / elementSize;
    }

    static YonderException invalid(String problem) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
    }
}
