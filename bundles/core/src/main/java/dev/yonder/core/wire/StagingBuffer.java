package dev.yonder.core.wire;

import dev.yonder.linux.ResidentMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Native memory that its holder must free. Unlike an automatic arena's, it does not count against
 * {@code -XX:MaxDirectMemorySize}. Freeing stops every thread for a moment, so it is kept and reused.
 */
record StagingBuffer(Arena arena, MemorySegment memory) {
    static final StagingBuffer EMPTY = new StagingBuffer(Arena.global(), MemorySegment.NULL);

    /** Throws {@link OutOfMemoryError} if the machine has no room. */
    static StagingBuffer allocate(long byteSize) {
        Arena arena = Arena.ofShared();
        return new StagingBuffer(arena, arena.allocate(byteSize, 64));
    }

    /** As {@link #allocate}, and also throws where the memory would pass a limit. For a caller that can fail one operation. */
    static StagingBuffer allocateWithinLimits(long byteSize) {
        Arena arena = Arena.ofShared();
        try {
            return new StagingBuffer(arena, ResidentMemory.allocate(arena, byteSize, 64));
        } catch (IOException e) {
            throw new OutOfMemoryError(e.getMessage());
        }
    }

    void free() {
        if (memory.byteSize() > 0) {
            arena.close();
        }
    }
}
