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
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The memory of one mesh: its arenas, the regions that it exposes, and their locks. Thread-safe. */
public final class MeshMemory implements Mesh.Memory {
    public final OwnedArenas arenas;
    public final Regions regions;
    public final RegisteredMemory registered;
    public final StripeLocks locks;
    public final Copier copier = new Copier();

    private final ProgressEngine engine;
    private final PeerTable peers;
    private final MemorySegment privateLocks = StripeLocks.newPrivateTable();

    /** {@code awaitOperations} returns when this member's operations on a scope's memory have ended. */
    public MeshMemory(
            ProgressEngine engine,
            PeerTable peers,
            RegisteredMemory registered,
            Consumer<MemorySegment.Scope> awaitOperations) {
        this.engine = engine;
        this.peers = peers;
        this.registered = registered;
        arenas = new OwnedArenas(engine, awaitOperations);
        regions = new Regions(engine, arenas, registered);
        locks = new StripeLocks(peers::hasEnded);
        arenas.addListener(regions);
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
        regions.expose(id, (MappedRegion) region);
    }

    @Override
    public void withdraw(long id) {
        regions.withdraw(id);
    }

    @Override
    public @Nullable Region exposed(long id) {
        return engine.call(() -> Optional.ofNullable(regions.find(id))).orElse(null);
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
