package dev.yonder.core.memory;

import dev.yonder.core.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A mesh's open {@link PinnableArena}s, by scope. Thread-safe. */
public final class OwnedArenas {
    final ProgressEngine engine;
    private final Consumer<MemorySegment.Scope> awaitOperations;
    private final Map<MemorySegment.Scope, PinnableArena> open = new ConcurrentHashMap<>();
    private final List<Listener> listeners = new CopyOnWriteArrayList<>();

    /** Is notified on the thread that allocates or closes the memory. */
    public interface Listener {
        void allocated(MemorySegment memory);

        /** The scope's operations have ended, and its memory is freed once this returns. May wait. */
        void retiring(MemorySegment.Scope scope);
    }

    /** Takes the way to wait for this rank's operations on a scope's memory. */
    public OwnedArenas(ProgressEngine engine, Consumer<MemorySegment.Scope> awaitOperations) {
        this.engine = engine;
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

    public void addListener(Listener listener) {
        listeners.add(listener);
    }

    void allocated(MemorySegment memory) {
        listeners.forEach(listener -> listener.allocated(memory));
    }

    /** Waits for the arena's operations on peers. After that, {@link #find} no longer returns it. */
    void withdraw(PinnableArena arena) {
        awaitOperations.accept(arena.scope());
        engine.run(() -> open.remove(arena.scope()));
    }

    void retire(PinnableArena arena) {
        listeners.forEach(listener -> listener.retiring(arena.scope()));
    }
}
