package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.memory.Copies;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;

/** Memory for data whose size a call finds out, and heap copies of confined buffers. The caller does not hold the progress lock. */
final class Allocations {
    private Allocations() {}

    /** Asks a program's allocator, for the largest alignment up to 8 that divides the size. */
    static MemorySegment allocate(SegmentAllocator allocator, long byteSize) {
        MemorySegment memory = allocator.allocate(byteSize, Long.lowestOneBit(byteSize | Long.BYTES));
        Buffers.checkDestination(memory);
        if (memory.byteSize() < byteSize) {
            throw Checks.invalid(
                    "the allocator gave " + memory.byteSize() + " bytes, where " + byteSize + " were asked for");
        }
        return memory.byteSize() == byteSize ? memory : memory.asSlice(0, byteSize);
    }

    /** Returns a source that any thread may read: itself, or a copy if it is confined. */
    static MemorySegment readableByAny(MemorySegment source) {
        if (!Buffers.isConfined(source)) {
            return source;
        }
        MemorySegment copy = onHeap(source.byteSize());
        Copies.copy(source, 0, copy, 0, source.byteSize());
        return copy;
    }

    static MemorySegment onHeap(long byteSize) {
        try {
            return MemorySegment.ofArray(new long[Math.toIntExact(Math.ceilDiv(byteSize, Long.BYTES))])
                    .asSlice(0, byteSize);
        } catch (OutOfMemoryError | ArithmeticException _) {
            throw new YonderException(
                    ErrorCode.NO_RESOURCES,
                    "the heap has no room to stand in for a confined buffer of " + byteSize
                            + " bytes; an async call on a shared buffer needs none");
        }
    }
}
