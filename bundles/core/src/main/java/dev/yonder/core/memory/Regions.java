package dev.yonder.core.memory;

import dev.yonder.core.progress.Engine;
import org.jspecify.annotations.Nullable;

/** The memory that this rank exposes to messages, by id. */
public final class Regions {
    private final Engine engine;
    private final org.agrona.collections.Long2ObjectHashMap<Region> exposed =
            new org.agrona.collections.Long2ObjectHashMap<>();

    public Regions(Engine engine) {
        this.engine = engine;
    }

    /** Any thread. The memory must not be confined. */
    public void expose(long id, Region region) {
        engine.run(() -> exposed.put(id, region));
    }

    /** Any thread. Once this returns, no message changes the memory. */
    public void withdraw(long id) {
        engine.run(() -> exposed.remove(id));
    }

    /** Under the role. */
    public @Nullable Region find(long id) {
        return exposed.get(id);
    }
}
