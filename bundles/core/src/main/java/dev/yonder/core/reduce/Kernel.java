package dev.yonder.core.reduce;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;

/** One operation on one type, for whole vectors. Public because each kernel has a class loader of its own. Thread-safe. */
public interface Kernel {
    /** Combines the source's elements into the target's, and returns how many bytes that covered: all but a short tail. */
    long reduce(MemorySegment source, long from, MemorySegment target, long to, long length);

    /** What a kernel's class loader tells it. */
    interface Purpose {
        DataType type();

        ReduceOp op();

        /** Returns a class of which every segment that it gets is an instance. */
        Class<? extends MemorySegment> segments();
    }
}
