package dev.yonder.services.dpu;

import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;

/** Prepared buffers, by what they are for and by DPU. Under the set's lock. */
final class PreparedBuffers {
    /** What the buffers of an ordinary push are for; the others are for a FIFO. */
    static final Object TRANSFER = new Object();

    private final Map<Object, Map<Integer, MemorySegment>> buffers = new WeakHashMap<>();

    Map<Integer, MemorySegment> of(Object purpose) {
        return buffers.computeIfAbsent(purpose, _ -> new HashMap<>());
    }
}
