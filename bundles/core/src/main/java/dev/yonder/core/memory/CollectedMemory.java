package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.linux.FreeMemory;
import dev.yonder.linux.ResidentMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.agrona.UnsafeApi;

/**
 * Native memory that the garbage collector frees. Unlike an automatic arena's own, it does not count against
 * {@code -XX:MaxDirectMemorySize}. The collector cannot see its size, so a collection is asked for when there is more of it than the
 * heap may hold. Thread-safe.
 */
public final class CollectedMemory {
    private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
    private static final long TOUCHED_FROM_BYTES = 4096;
    private static final long WORTH_COLLECTING_BYTES = 4 << 20;
    private static final long FIRST_PAUSE_NS = 1_000_000;
    private static final long LAST_PAUSE_NS = 128_000_000;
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
            long address = reserveOrCollect(byteSize);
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

    /** Garbage may hold the room. Another thread frees it after the collection, and does not say when it has finished. */
    private static long reserveOrCollect(long byteSize) throws IOException {
        for (long pauseNs = FIRST_PAUSE_NS; ; pauseNs *= 2) {
            try {
                return reserve(byteSize);
            } catch (IOException noRoom) {
                if (UNFREED.get() < WORTH_COLLECTING_BYTES || pauseNs > LAST_PAUSE_NS) {
                    throw noRoom;
                }
                if (pauseNs == FIRST_PAUSE_NS) {
                    System.gc();
                }
                LockSupport.parkNanos(pauseNs);
            }
        }
    }

    /** The pages are touched now, since the caller may fill them only after later allocations have been checked. */
    private static long reserve(long byteSize) throws IOException {
        long step = FreeMemory.nextStep(byteSize, 0);
        long address = UnsafeApi.allocateMemory(Math.max(byteSize, 1));
        try {
            if (byteSize >= TOUCHED_FROM_BYTES) {
                ResidentMemory.touch(MemorySegment.ofAddress(address).reinterpret(byteSize), step);
            }
            return address;
        } catch (IOException e) {
            UnsafeApi.freeMemory(address);
            throw e;
        }
    }
}
