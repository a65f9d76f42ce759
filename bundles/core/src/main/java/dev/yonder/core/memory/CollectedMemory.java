package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.linux.FreeMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.UnsafeApi;

/**
 * Native memory that the garbage collector frees. Unlike an automatic arena's own, it does not count against
 * {@code -XX:MaxDirectMemorySize}. The collector cannot see its size, so a collection is asked for when there is more of it than the
 * heap may hold. Thread-safe.
 */
public final class CollectedMemory {
    private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
    private static final AtomicLong UNFREED = new AtomicLong();
    private static final AtomicLong SINCE_COLLECTION = new AtomicLong();

    private CollectedMemory() {}

    /** As {@link Buffers#allocate}. */
    public static MemorySegment allocate(long byteSize) {
        long unfreed = UNFREED.get();
        if (SINCE_COLLECTION.addAndGet(byteSize) > unfreed / 2 && unfreed > HEAP_BYTES) {
            SINCE_COLLECTION.set(0);
            System.gc();
        }
        try {
            FreeMemory.require(byteSize);
            long address = UnsafeApi.allocateMemory(Math.max(byteSize, 1));
            UNFREED.addAndGet(byteSize);
            return MemorySegment.ofAddress(address).reinterpret(byteSize, Arena.ofAuto(), _ -> {
                UnsafeApi.freeMemory(address);
                UNFREED.addAndGet(-byteSize);
            });
        } catch (IOException | OutOfMemoryError e) {
            throw new YonderException(
                    ErrorCode.NO_RESOURCES, "cannot allocate " + byteSize + " bytes: " + e.getMessage());
        }
    }
}
