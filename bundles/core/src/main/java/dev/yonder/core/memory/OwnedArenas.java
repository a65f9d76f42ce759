package dev.yonder.core.memory;

import dev.yonder.core.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A mesh's open {@link PinnableArena}s, by scope. Thread-safe. */
public final class OwnedArenas {
    final ProgressEngine engine;
    final RegisteredMemory registered;
    private final Consumer<MemorySegment.Scope> awaitOperations;
    private final Map<MemorySegment.Scope, PinnableArena> open = new ConcurrentHashMap<>();

    /** Takes the way to wait for this rank's operations on a scope's memory. */
    public OwnedArenas(
            ProgressEngine engine, RegisteredMemory registered, Consumer<MemorySegment.Scope> awaitOperations) {
        this.engine = engine;
        this.registered = registered;
        this.awaitOperations = awaitOperations;
    }

    public PinnableArena create(Consumer<PinnableArena> onClose) {
        PinnableArena arena = new PinnableArena(this, onClose);
        open.put(arena.scope(), arena);
        return arena;
    }

    /** Returns the segment's arena if it is Yonder's. It stays open while the caller holds the progress lock. */
    public @Nullable PinnableArena find(MemorySegment memory) {
        return open.get(memory.scope());
    }

    /** Runs an action with the memory's arena pinned, if that is one of these and is open. */
    void whilePinned(MemorySegment memory, Runnable action) {
        PinnableArena arena = find(memory);
        if (arena != null && engine.callQuietly(() -> pinIfOpen(arena))) {
            try {
                action.run();
            } finally {
                arena.unpin();
                engine.signal();
            }
        }
    }

    private boolean pinIfOpen(PinnableArena arena) {
        boolean isOpen = open.containsKey(arena.scope());
        if (isOpen) {
            arena.pin();
        }
        return isOpen;
    }

    /** Waits for the arena's operations on peers. After that, {@link #find} no longer returns it. */
    void withdraw(PinnableArena arena) {
        awaitOperations.accept(arena.scope());
        engine.run(() -> open.remove(arena.scope()));
    }
}
