package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.OwnedArena;
import dev.yonder.linux.ResidentMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one implementation of an owned arena. Thread-safe. */
public final class PinnableArena implements OwnedArena {
    private static final Logger LOG = LoggerFactory.getLogger(PinnableArena.class);
    /** A buffer this long starts on a cache line, so that no vector of it spans two. */
    private static final long ALIGNED_FROM_BYTES = 1024;

    private static final long CACHE_LINE = 64;

    private final Arena arena = Arena.ofShared();
    private final OwnedArenas owner;
    private final Consumer<PinnableArena> onClose;
    private final AtomicBoolean closing = new AtomicBoolean();
    private final AtomicInteger pins = new AtomicInteger();

    private final Set<QueuedJob> jobs = ConcurrentHashMap.newKeySet();

    PinnableArena(OwnedArenas owner, Consumer<PinnableArena> onClose) {
        this.owner = owner;
        this.onClose = onClose;
    }

    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
        try {
            MemorySegment memory = ResidentMemory.allocate(
                    arena,
                    byteSize,
                    byteSize >= ALIGNED_FROM_BYTES && Long.bitCount(byteAlignment) == 1
                            ? Math.max(byteAlignment, CACHE_LINE)
                            : byteAlignment);
            if (byteSize >= RegisteredMemory.LEAST_BUFFER_BYTES) {
                owner.whilePinned(memory, () -> owner.registered.addBuffer(memory));
            }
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

    /** Caller holds the progress lock. Keeps the memory until {@link #unpin()}. */
    public void pin() {
        pins.incrementAndGet();
    }

    @Override
    public void pin(QueuedJob job) {
        jobs.add(job);
    }

    @Override
    public boolean tryPin() {
        pins.incrementAndGet();
        if (closing.get()) {
            unpin();
            owner.engine.signal();
            return false;
        }
        return true;
    }

    @Override
    public void unpin() {
        pins.decrementAndGet();
    }

    @Override
    public void unpin(QueuedJob job) {
        jobs.remove(job);
    }

    @Override
    public void close() {
        if (closing.compareAndSet(false, true)) {
            owner.withdraw(this);
            List<QueuedJob> later =
                    jobs.stream().filter(QueuedJob::waitsForCaller).toList();
            owner.engine.await(() -> pins.get() == 0 && later.containsAll(jobs));
            if (later.isEmpty()) {
                free();
            } else {
                Thread.startVirtualThread(this::freeAfterJobs);
            }
        }
    }

    private void freeAfterJobs() {
        try {
            owner.engine.await(jobs::isEmpty);
            free();
        } catch (YonderException | IllegalStateException e) {
            LOG.debug("an arena that was closed before its jobs stays allocated: {}", e.toString());
        }
    }

    private void free() {
        owner.registered.retire(scope());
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
