package dev.yonder.core;

import java.lang.foreign.MemorySegment;

/** Memory that can be exposed, as it is mapped in this process, with the locks that make its atomics exclude each other. */
public interface Region {
    MemorySegment memory();

    /** Returns a region of other memory that has the same locks. */
    Region withMemory(MemorySegment other);
}
