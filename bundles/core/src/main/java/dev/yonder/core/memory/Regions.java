package dev.yonder.core.memory;

import dev.yonder.core.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/** The memory that this rank exposes to its peers' messages and RDMA transfers, by id. */
public final class Regions implements OwnedArenas.Listener {
    private final ProgressEngine engine;
    private final OwnedArenas arenas;
    private final RegisteredMemory registered;
    private final Long2ObjectHashMap<MappedRegion> exposed = new Long2ObjectHashMap<>();
    private final List<ZeroCopySender> senders = new ArrayList<>();

    /** Sends from exposed memory in place, and so may read it long after a get was served. */
    public interface ZeroCopySender {
        /** Caller holds the progress lock. Goes on from a copy of what it still needs of this segment. */
        void stopReading(MemorySegment memory);
    }

    public Regions(ProgressEngine engine, OwnedArenas arenas, RegisteredMemory registered) {
        this.engine = engine;
        this.arenas = arenas;
        this.registered = registered;
    }

    /** Any thread. It registers Yonder's own memory for RDMA, which is slow, so avoid holding the progress lock. The memory must not be confined. */
    public void expose(long id, MappedRegion region) {
        engine.run(() -> exposed.put(id, region));
        ifOwned(region.memory(), () -> registered.expose(id, region.memory()));
    }

    /** Without the progress lock: registers a neighbour's region, as mapped here, for NIC atomics. Null if its arena has closed. */
    public @Nullable RegisteredBlock registerMapping(MemorySegment memory, long atomicsDomain) {
        AtomicReference<@Nullable RegisteredBlock> block = new AtomicReference<>();
        ifOwned(memory, () -> block.set(registered.addMapping(memory, atomicsDomain)));
        return block.get();
    }

    @Override
    public void allocated(MemorySegment memory) {
        if (memory.byteSize() >= RegisteredMemory.LEAST_BUFFER_BYTES) {
            ifOwned(memory, () -> registered.addBuffer(memory));
        }
    }

    @Override
    public void retiring(MemorySegment.Scope scope) {
        registered.retire(scope);
    }

    private void ifOwned(MemorySegment memory, Runnable whilePinned) {
        PinnableArena arena = arenas.find(memory);
        if (arena != null && engine.call(() -> pinIfOpen(arena, memory))) {
            try {
                whilePinned.run();
            } finally {
                arena.unpin();
                engine.signal();
            }
        }
    }

    private boolean pinIfOpen(PinnableArena arena, MemorySegment memory) {
        boolean open = arenas.find(memory) != null;
        if (open) {
            arena.pin();
        }
        return open;
    }

    /**
     * Any thread. Once this returns, no peer reads or changes the memory. It first waits for the peers that reach the
     * memory by RDMA. If the caller holds the progress lock, their links are broken and repaired instead.
     */
    public void withdraw(long id) {
        try {
            engine.run(() -> {
                MappedRegion region = exposed.remove(id);
                if (region != null) {
                    senders.forEach(sender -> sender.stopReading(region.memory()));
                }
            });
        } finally {
            registered.withdraw(id);
        }
    }

    /** Caller holds the progress lock. Adds a sender that is notified of each region that is withdrawn. */
    public void addSender(ZeroCopySender sender) {
        senders.add(sender);
    }

    /** The caller holds the progress lock. */
    public @Nullable MappedRegion find(long id) {
        return exposed.get(id);
    }
}
