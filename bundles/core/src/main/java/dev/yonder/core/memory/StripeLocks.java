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
 * The locks beside exposed memory. A guard is 65 words, a cache line apart: 64 stripes that take the memory's 8 KiB chunks
 * in turn, and one for the service that owns the memory. A word is 0, or its holder's serial plus one, so the lock of
 * a holder that has ended can be taken over. Thread-safe.
 */
public final class StripeLocks {
    public static final long GUARD_BYTES = 8192;
    /** The most that is changed under one lock. Chunks start at multiples of it. */
    public static final long CHUNK_BYTES = 8192;

    private static final int CHUNK_BITS = Long.numberOfTrailingZeros(CHUNK_BYTES);
    private static final int STRIPES = 64;
    private static final long LINE = 64;
    /** The word that no stripe uses. */
    public static final long SERVICE_LOCK = STRIPES * LINE;

    private static final VarHandle WORD = JAVA_INT.varHandle();
    private static final int TRIES = 128;

    private final IntPredicate hasEnded;
 private int stamp = 1;

    /** Takes the test for a serial whose member can no longer touch memory. */
    public StripeLocks(IntPredicate hasEnded) {
        this.hasEnded = hasEnded;
    }

    /** Sets this member's serial, before any thread takes a lock. */
    public void stampWith(int serial) {
        stamp = serial + 1;
    }

    /** Makes a guard for memory that no other process maps. */
    public static MemorySegment newPrivateGuard() {
        return Arena.ofAuto().allocate(GUARD_BYTES, LINE);
    }

    /** Returns the word that covers an offset. */
    public static long stripeOf(long offset) {
        return (offset >>> CHUNK_BITS & (STRIPES - 1)) * LINE;
    }

    /** Returns how many of {@code length} bytes from the offset lie in its chunk. */
    public static long chunkLength(long offset, long length) {
        return Math.min(length, CHUNK_BYTES - (offset & (CHUNK_BYTES - 1)));
    }

    /** Tries for a moment to lock the stripe that covers an offset; fit for the progress role. */
    public boolean tryLock(MappedRegion region, long offset) {
        return region.tryStamp(offset, stamp) || contend(region.guard(), stripeOf(offset));
    }

    /** Locks the stripe that covers an offset, and waits for as long as its holder lives. Never under the role. */
    public void lock(MappedRegion region, long offset) {
        if (!region.tryStamp(offset, stamp)) {
            await(region.guard(), stripeOf(offset));
        }
    }

    /** Tries for a moment; fit for the progress role. */
    public boolean tryLock(MemorySegment guard, long word) {
        return WORD.compareAndSet(Buffers.asNative(guard), word, 0, stamp) || contend(guard, word);
    }

    private boolean contend(MemorySegment guard, long word) {
        for (int i = 0; i < TRIES; i++) {
            int holder = (int) WORD.getVolatile(guard, word);
            if ((holder == 0 || hasEnded.test(holder - 1)) && WORD.compareAndSet(guard, word, holder, stamp)) {
                return true;
            }
            Thread.onSpinWait();
        }
        return false;
    }

    /** Waits for as long as the holder lives. Never under the role. */
    public void lock(MemorySegment guard, long word) {
        if (!WORD.compareAndSet(Buffers.asNative(guard), word, 0, stamp)) {
            await(guard, word);
        }
    }

    private void await(MemorySegment guard, long word) {
        for (int attempt = 0; !tryLock(guard, word); attempt++) {
            if (attempt < 1000) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(200_000);
            }
        }
    }

    public static void unlock(MemorySegment guard, long word) {
        WORD.setRelease(Buffers.asNative(guard), word, 0);
    }

    /** Frees the words that a thread of this rank still held when its mapping of the guards was retired under it. */
    void releaseAll(long address, long byteSize) {
        for (long word = address; word < address + byteSize; word += LINE) {
            if (UnsafeApi.getIntVolatile(null, word) == stamp) {
                UnsafeApi.compareAndSetInt(null, word, stamp, 0);
            }
        }
    }
}
