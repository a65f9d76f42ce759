package dev.yonder.services.window;

import dev.yonder.core.Mapping;
import dev.yonder.window.Notification;
import org.jspecify.annotations.Nullable;

/**
 * The newest notifications for one target, in its memory. Origins on the direct lane add to it holding a mutex. An
 * origin that cannot sends a message instead, so one that dies holding the mutex only slows the others. Any thread may
 * add; one thread of the target at a time removes.
 *
 * <pre>
 * 0     the origins' mutex      8    how many were added     16   how many the origins last saw taken
 * 64    how many were taken
 * 128   how many threads sleep  136  1 while the ring is closed
 * 192   slots of a cache line: 0 the number of the notification, from 1   8 origin   16 offset   24 length   32 tag
 * </pre>
 */
public record NotificationRing(Mapping memory, long at) {
    static final int SLOTS = 128;

    private static final long MUTEX = 0;
    private static final long ADDED = 8;
    private static final long SEEN_TAKEN = 16;
    private static final long TAKEN = 64;
    private static final long SLEEPERS = 128;
    private static final long CLOSED = 136;
    private static final long FIRST_SLOT = 192;
    private static final long SLOT_BYTES = 64;
    private static final int MUTEX_TRIES = 64;

    public static final long BYTES = FIRST_SLOT + SLOTS * SLOT_BYTES;

    /** Returns false if nothing was added. Otherwise send a WAKE message if the target {@link #hasSleepers()}. */
    public boolean tryAdd(int origin, long offset, long length, long tag) {
        for (int tries = 0; !memory.compareAndSet(at + MUTEX, 0, 1); tries++) {
            if (tries == MUTEX_TRIES) {
                return false;
            }
            Thread.onSpinWait();
        }
        long added = memory.get(at + ADDED);
        if (added - memory.get(at + SEEN_TAKEN) == SLOTS) {
            memory.set(at + SEEN_TAKEN, memory.getVolatile(at + TAKEN));
        }
        boolean fits = added - memory.get(at + SEEN_TAKEN) < SLOTS && memory.getVolatile(at + CLOSED) == 0;
        if (fits) {
            long slot = slot(added);
            memory.set(at + ADDED, added + 1);
            memory.set(slot + 8, origin);
            memory.set(slot + 16, offset);
            memory.set(slot + 24, length);
            memory.set(slot + 32, tag);
            memory.setVolatile(slot, added + 1);
        }
        memory.setRelease(at + MUTEX, 0);
        return fits;
    }

    public boolean hasSleepers() {
        return memory.getVolatile(at + SLEEPERS) != 0;
    }

    /** After adding itself, a thread must test the ring once more before it sleeps. */
    public void addSleepers(int change) {
        memory.setVolatile(at + SLEEPERS, memory.get(at + SLEEPERS) + change);
    }

    void setClosed(boolean closed) {
        memory.setVolatile(at + CLOSED, closed ? 1 : 0);
    }

    /** Any thread may call this. */
    public boolean isEmpty() {
        long taken = memory.getVolatile(at + TAKEN);
        return memory.getVolatile(slot(taken)) <= taken;
    }

    /** Returns the oldest notification, or null. It stays in the ring until {@link #remove()}. */
    public @Nullable Notification peek() {
        if (isEmpty()) {
            return null;
        }
        long slot = slot(memory.get(at + TAKEN));
        return new Notification(
                (int) memory.get(slot + 8), memory.get(slot + 16), memory.get(slot + 24), memory.get(slot + 32));
    }

    public void remove() {
        memory.setRelease(at + TAKEN, memory.get(at + TAKEN) + 1);
    }

    private long slot(long number) {
        return at + FIRST_SLOT + (number & (SLOTS - 1)) * SLOT_BYTES;
    }
}
