package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.linux.FreeMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * A shared arena whose memory may go to the kernel by address. That happens only under the role, or while pinned; closing
 * waits for both.
 */
public final class OwnedArena implements Arena {
    /** A buffer this long starts on a cache line, so that no vector of it spans two. */
    private static final long ALIGNED_FROM_BYTES = 1024;

    private static final long CACHE_LINE = 64;

    private final Arena arena = Arena.ofShared();
    private final OwnedArenas owner;
    private final Consumer<OwnedArena> onClose;
    private final AtomicBoolean closing = new AtomicBoolean();
    private final AtomicInteger pins = new AtomicInteger();

    OwnedArena(OwnedArenas owner, Consumer<OwnedArena> onClose) {
        this.owner = owner;
        this.onClose = onClose;
    }

    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
        try {
            FreeMemory.require(byteSize);
            MemorySegment memory = arena.allocate(
                    byteSize,
                    byteSize >= ALIGNED_FROM_BYTES && Long.bitCount(byteAlignment) == 1
                            ? Math.max(byteAlignment, CACHE_LINE)
                            : byteAlignment);
            owner.allocated(memory);
            return memory;
        } catch (IOException | OutOfMemoryError e) {
            throw new YonderException(
                    ErrorCode.NO_RESOURCES, "cannot allocate " + byteSize + " bytes: " + e.getMessage());
        }
    }

    @Override
    public MemorySegment.Scope scope() {
        return arena.scope();
    }

    /** Under the role: keeps the memory until {@link #unpin()}. */
    public void pin() {
        pins.incrementAndGet();
    }

    /** Any thread: as {@link #pin()}, unless closing has begun. */
    public boolean tryPin() {
        pins.incrementAndGet();
        if (closing.get()) {
            unpin();
            owner.engine.signal();
            return false;
        }
        return true;
    }

    public void unpin() {
        pins.decrementAndGet();
    }

    /** Waits for the operations that use the memory, and frees it. A second call does nothing. */
    @Override
    public void close() {
        if (closing.compareAndSet(false, true)) {
            owner.retire(this, () -> pins.get() == 0);
            try {
                arena.close();
            } catch (IllegalStateException inUse) {
                // The program has lent the memory to a channel or a native call, and may try again.
                closing.set(false);
                throw inUse;
            }
            onClose.accept(this);
        }
    }
}
