package dev.yonder.core.memory;

import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.ProgressEngine;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/** The memory of one mesh: its arenas, the regions that it exposes, and their locks. Thread-safe. */
public final class MeshMemory implements Mesh.Memory {
    public final OwnedArenas arenas;

    public final RegisteredMemory registered;
    public final StripeLocks locks;
    public final Copier copier = new Copier();

    private final ProgressEngine engine;
    private final PeerTable peers;
    private final MemorySegment privateLocks = StripeLocks.newPrivateTable();

    // Guarded by the progress lock.
    private final Long2ObjectHashMap<MappedRegion> regions = new Long2ObjectHashMap<>();
    private final List<Consumer<MemorySegment>> withdrawalListeners = new ArrayList<>();

    /** {@code awaitOperations} returns when this member's operations on a scope's memory have ended. */
    public MeshMemory(
            ProgressEngine engine,
            PeerTable peers,
            RegisteredMemory registered,
            Consumer<MemorySegment.Scope> awaitOperations) {
        this.engine = engine;
        this.peers = peers;
        this.registered = registered;
        arenas = new OwnedArenas(engine, registered, awaitOperations);

        locks = new StripeLocks(peers::mayTakeOverLockOf);
    }

    @Override
    public OwnedArena newArena() {
        return arenas.create(_ -> {});
    }

    @Override
    public @Nullable OwnedArena arenaOf(MemorySegment memory) {
        return arenas.find(memory);
    }

    @Override
    public SharedBlock createBlock(Arena arena, int regionCount, long bodyBytes) throws IOException {
        return MemfdBlock.create(arena, locks, regionCount, bodyBytes);
    }

    @Override
    public SharedBlock mapBlock(SharedBlock.Name name, Arena arena) throws IOException {
        return MemfdBlock.map(name, arena, locks);
    }

    @Override
    public void markMappedByNeighbours() {
        peers.markMappedByNeighbours();
    }

    @Override
    public Region privateRegion(MemorySegment memory) {
        return new MappedRegion(memory, privateLocks);
    }

    @Override
    public void expose(long id, Region region) {
        engine.run(() -> regions.put(id, (MappedRegion) region));
        arenas.whilePinned(region.memory(), () -> registered.expose(id, region.memory()));
    }

    @Override
    public void withdraw(long id) {
        try {
            engine.run(() -> {
                MappedRegion region = regions.remove(id);
                if (region != null) {
                    withdrawalListeners.forEach(listener -> listener.accept(region.memory()));
                }
            });
        } finally {
            registered.withdraw(id);
        }
    }

    /** Caller holds the progress lock, as it will for the listener, which must stop reading the memory that it is given. */
    public void onWithdrawal(Consumer<MemorySegment> listener) {
        withdrawalListeners.add(listener);
    }

    /** Caller holds the progress lock. Returns the region that is exposed under the id, or null. */
    public @Nullable MappedRegion find(long id) {
        return regions.get(id);
    }

    /** Registers a neighbour's region, as mapped here, for NIC atomics. Returns null if its arena has closed. */
    public @Nullable RegisteredBlock registerMapping(MemorySegment memory, long atomicsDomain) {
        AtomicReference<@Nullable RegisteredBlock> block = new AtomicReference<>();
        arenas.whilePinned(memory, () -> block.set(registered.addMapping(memory, atomicsDomain)));
        return block.get();
    }

    @Override
    public @Nullable Region exposed(long id) {
        return engine.call(() -> Optional.ofNullable(regions.get(id))).orElse(null);
    }

    @Override
    public long nicAtomicsDomain() {
        return registered.atomicsDomain();
    }

    @Override
    public void useNicAtomics(long id, long domain) {
        registered.useNicAtomics(id, domain);
    }

    @Override
    public boolean servesNicAtomics(String transport, long domain) {
        return registered.servesAtomics(transport, domain);
    }
}
