package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.yonder.core.Buffers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import org.agrona.UnsafeApi;

/**
 * The locks that make the atomics on a region exclude each other. A region's lock table is 64 words, a cache line apart. The
 * memory's 8 KiB chunks map to them round-robin. A word is 0, or its holder's serial plus one, so the lock of
 * a holder that has ended can be taken over. Thread-safe.
 */
public final class StripeLocks {
    public static final long TABLE_BYTES = 8192;
    /** The most that is changed under one lock. Chunks start at multiples of it. */
    public static final long CHUNK_BYTES = 8192;

    private static final int CHUNK_BITS = Long.numberOfTrailingZeros(CHUNK_BYTES);
    private static final int STRIPES = 64;
    private static final long LINE = 64;

    private static final VarHandle WORD = JAVA_INT.varHandle();
    private static final int TRIES = 128;

    private final IntPredicate hasEnded;
    private int stamp = 1;

    /** Takes the test for a serial whose member can no longer touch memory. What the test throws ends a wait for that holder. */
    public StripeLocks(IntPredicate hasEnded) {
        this.hasEnded = hasEnded;
    }

    /** Sets this member's serial, before any thread takes a lock. */
    public StripeLocks stampWith(int serial) {
        stamp = serial + 1;
        return this;
    }

    /** Makes a lock table for memory that no other process maps. */
    public static MemorySegment newPrivateTable() {
        return Arena.ofAuto().allocate(TABLE_BYTES, LINE);
    }

    /** Returns the word that covers an offset. */
    public static long stripeOf(long offset) {
        return (offset >>> CHUNK_BITS & (STRIPES - 1)) * LINE;
    }

    /** Returns how many of {@code length} bytes from the offset lie in its chunk. */
    public static long chunkLength(long offset, long length) {
        return Math.min(length, CHUNK_BYTES - (offset & (CHUNK_BYTES - 1)));
    }

    /** Tries for a moment to lock the stripe that covers an offset. The caller may hold the progress lock. */
    public boolean tryLock(MappedRegion region, long offset) {
        return region.tryStamp(offset, stamp) || contend(region.lockTable(), stripeOf(offset));
    }

    /** Locks the stripe that covers an offset, and waits for as long as its holder lives. Never with the progress lock held. */
    public void lock(MappedRegion region, long offset) {
        if (!region.tryStamp(offset, stamp)) {
            await(region.lockTable(), stripeOf(offset));
        }
    }

    private boolean contend(MemorySegment table, long word) {
        for (int i = 0; i < TRIES; i++) {
            int holder = (int) WORD.getVolatile(table, word);
            if ((holder == 0 || hasEnded.test(holder - 1)) && WORD.compareAndSet(table, word, holder, stamp)) {
                return true;
            }
            Thread.onSpinWait();
        }
        return false;
    }

    private void await(MemorySegment table, long word) {
        for (int attempt = 0; !contend(table, word); attempt++) {
            if (attempt < 1000) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(200_000);
            }
        }
    }

    public static void unlock(MemorySegment table, long word) {
        WORD.setRelease(Buffers.asNative(table), word, 0);
    }

    /** Frees the words that a thread of this rank still held when its mapping of the lock tables was retired under it. */
    void releaseAll(long address, long byteSize) {
        for (long word = address; word < address + byteSize; word += LINE) {
            if (UnsafeApi.getIntVolatile(null, word) == stamp) {
                UnsafeApi.compareAndSetInt(null, word, stamp, 0);
            }
        }
    }
}
