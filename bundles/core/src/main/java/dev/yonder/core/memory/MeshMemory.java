package dev.yonder.core.memory;

import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.neighbour.NeighbourRequest;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.core.neighbour.Packet;
import dev.yonder.core.progress.ProgressEngine;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/** The memory of one mesh: its arenas, the regions that it exposes, and their locks. Thread-safe. */
public final class MeshMemory implements Mesh.Memory {
    public final OwnedArenas arenas;

    public final RegisteredMemory registered;
    public final StripeLocks locks;
    public final BorrowedBlocks borrowed;
    public final Neighbours neighbours;
    public final Copier copier = new Copier();

    private final ProgressEngine engine;
    private final PeerTable peers;
    private final MemorySegment privateLocks = StripeLocks.newPrivateTable();
    private final Map<Long, OpenBlock> openBlocks = new ConcurrentHashMap<>();
    private final Map<Long, Consumer<Mesh.Handover>> offers = new ConcurrentHashMap<>();

    // Guarded by the progress lock.
    private final Long2ObjectHashMap<MappedRegion> regions = new Long2ObjectHashMap<>();
    private final Set<Reader> readers = new HashSet<>();

    /** Something that reads exposed memory after the frame that asked for it. The caller holds the progress lock. */
    public interface Reader {
        /** Stops reading this very segment, and says whether it still reads any other. */
        boolean stopReading(MemorySegment memory);
    }

    /** {@code awaitOperations} returns when this member's operations on a scope's memory have ended. */
    public MeshMemory(
            ProgressEngine engine,
            PeerTable peers,
            RegisteredMemory registered,
            Neighbours neighbours,
            long timeoutNs,
            Consumer<MemorySegment.Scope> awaitOperations) {
        this.neighbours = neighbours;
        this.engine = engine;
        this.peers = peers;
        this.registered = registered;
        arenas = new OwnedArenas(engine, registered, awaitOperations);

        locks = new StripeLocks(peers::mayTakeOverLockOf);
        borrowed = new BorrowedBlocks(neighbours, timeoutNs);
        neighbours.serve(
                NeighbourRequest.Kind.BLOCK, (request, answer) -> OfferedBlocks.handOver(request.id(), answer));
        neighbours.serve(
                NeighbourRequest.Kind.OPEN,
                (request, answer) ->
                        offers.getOrDefault(request.id(), Mesh.Handover::refuse).accept(answer));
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
    public SharedBlock mapBlock(int serial, SharedBlock.Name name, Arena arena) throws IOException {
        Packet answer = neighbours.ask(peers.id(serial), requestFor(name), () -> isWanted(serial, arena));
        return MemfdBlock.map(name, answer.descriptor, arena, locks);
    }

    @Override
    public Supplier<@Nullable SharedBlock> mapBlockLater(int serial, SharedBlock.Name name, Arena arena) {
        AtomicBoolean asked = new AtomicBoolean();
        AtomicReference<@Nullable SharedBlock> mapped = new AtomicReference<>();
        return () -> {
            if (!asked.get() && asked.compareAndSet(false, true)) {
                var _ = neighbours
                        .fetch(
                                peers.id(serial),
                                requestFor(name),
                                engine.holdsLock() ? 0 : Neighbours.BRIEF_NS,
                                () -> isWanted(serial, arena),
                                descriptor -> MemfdBlock.map(name, descriptor, arena, locks))
                        .thenAccept(mapped::set);
            }
            return mapped.get();
        };
    }

    private static NeighbourRequest requestFor(SharedBlock.Name name) {
        return new NeighbourRequest(NeighbourRequest.Kind.BLOCK, name.token());
    }

    private boolean isWanted(int serial, Arena arena) {
        return arena.scope().isAlive() && peers.whyUnreachable(serial) == null;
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
        expose(id, (MappedRegion) region, true);
    }

    private void expose(long id, MappedRegion region, boolean byRdma) {
        engine.runQuietly(() -> regions.put(id, region));
        if (byRdma) {
            arenas.whilePinned(region.memory(), () -> registered.expose(id, region.memory()));
        }
    }

    @Override
    public void exposeOpen(long id, MemorySegment memory, boolean byRdma) {
        expose(id, MappedRegion.lockFree(memory), byRdma);
    }

    @Override
    public MemorySegment exposeNew(long id, Arena arena, long byteSize) throws IOException {
        MemfdBlock block = OpenBlock.create(arena, locks, byteSize);
        MemorySegment memory = block.body();
        openBlocks.put(id, OpenBlock.open(block));
        offer(id, handover -> OfferedBlocks.handOver(block.name().token(), handover));
        exposeOpen(id, memory, true);
        return memory;
    }

    @Override
    public void offer(long id, Consumer<Mesh.Handover> source) {
        offers.put(id, source);
    }

    /** Returns this member's own block under an open id, or null. */
    public @Nullable OpenBlock ownBlock(long id) {
        return openBlocks.get(id);
    }

    @Override
    public void withdraw(long id) {
        offers.remove(id);
        OpenBlock block = openBlocks.remove(id);
        if (block != null) {
            block.close();
        }
        try {
            engine.runQuietly(() -> {
                MappedRegion region = regions.remove(id);
                if (region != null) {
                    readers.removeIf(reader -> !reader.stopReading(region.memory()));
                }
            });
        } finally {
            registered.withdraw(id);
        }
    }

    /** Caller holds the progress lock. Has a reader told of each withdrawal, for as long as it reads anything. */
    public void addReader(Reader reader) {
        readers.add(reader);
    }

    /** The caller holds the progress lock. */
    public void removeReader(Reader reader) {
        readers.remove(reader);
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
