package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.spi.transport.RdmaDevice.Access;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps Yonder's own memory registered with every RDMA adapter: once, when the later of the two arrives. Pinning pages is
 * slow, so it happens on the caller's thread and without the progress lock.
 */
public final class RegisteredMemory {
    /** A shorter allocation is not worth a registration; its transfers are staged. */
    static final long LEAST_BUFFER_BYTES = 32 << 10;

    private final ProgressEngine engine;
    private volatile boolean encrypted;

    // Guarded by the progress lock.
    private final List<Adapter> adapters = new ArrayList<>();
    private final Map<MemorySegment.Scope, Blocks> byScope = new HashMap<>();
    private final Long2ObjectHashMap<RegisteredBlock> byRegion = new Long2ObjectHashMap<>();
    private Consumer<Adapter> onClosing = _ -> {};

    /** One arena's blocks. */
    private static final class Blocks {
        /** Withdrawn ones stay until they are deregistered, so that the arena waits for them. */
        final Set<RegisteredBlock> all = new HashSet<>();

        /** Those that serve as local buffers, by address; none overlaps another. */
        final List<RegisteredBlock> buffers = new ArrayList<>();

        /** Returns the index of the last buffer that starts at or before the address, or -1. */
        int floor(long address) {
            int low = 0;
            for (int high = buffers.size(); low < high; ) {
                int middle = (low + high) >>> 1;
                if (buffers.get(middle).address() <= address) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return low - 1;
        }

        void add(RegisteredBlock block) {
            all.add(block);
            int before = floor(block.end() - 1);
            if (!block.memory.isReadOnly() && (before < 0 || buffers.get(before).end() <= block.address())) {
                buffers.add(before + 1, block);
            }
        }
    }

    public RegisteredMemory(ProgressEngine engine) {
        this.engine = engine;
    }

    /** Sets the listener for an adapter that is about to close. It is called with the progress lock held. */
    public void onClosing(Consumer<Adapter> listener) {
        engine.run(() -> onClosing = listener);
    }

    /** Without the progress lock: registers what exists with a new adapter. */
    public void add(Adapter adapter) {
        engine.run(() -> adapters.add(adapter));
        registerMissing(adapter);
    }

    /** Any thread. Says that an RDMA transport has brought no adapter, because its links have TLS. */
    public void noteEncrypted() {
        encrypted = true;
    }

    /** Without the progress lock: offers the adapters what they refused, which may fit now that another has let go of its memory. */
    public void retryRefused() {
        engine.call(() -> List.copyOf(adapters)).forEach(this::registerMissing);
    }

    private void registerMissing(Adapter adapter) {
        List<RegisteredBlock> missing = engine.call(() -> {
            List<RegisteredBlock> blocks = byScope.values().stream()
                    .flatMap(ofScope -> ofScope.all.stream())
                    .filter(block -> block.on(adapter) == null)
                    .toList();
            blocks.forEach(RegisteredBlock::hold);
            return blocks;
        });
        missing.forEach(block -> registerAndRelease(block, List.of(adapter)));
    }

    /** Caller holds the progress lock. Forgets an adapter whose endpoint is about to close, which ends its registrations. */
    public void remove(Adapter adapter) {
        adapters.remove(adapter);
        onClosing.accept(adapter);
        adapter.close();
        byScope.values().forEach(blocks -> blocks.all.forEach(block -> block.registrations.remove(adapter)));
    }

    /** Any thread: registers an allocation as a local buffer. */
    void addBuffer(MemorySegment memory) {
        admit(new RegisteredBlock(0, memory, Access.NONE), false);
    }

    /** Any thread: registers a region of Yonder's own memory for peers. */
    void expose(long id, MemorySegment memory) {
        if (memory.byteSize() > 0) {
            admit(new RegisteredBlock(id, memory, memory.isReadOnly() ? Access.READ : Access.READ_WRITE), true);
        }
    }

    /** Any thread: registers a neighbour's mapped region for this rank's own NIC atomics, until its arena closes. */
    RegisteredBlock addMapping(MemorySegment memory, long domain) {
        RegisteredBlock block = new RegisteredBlock(0, memory, Access.READ_WRITE);
        block.atomicsDomain = OptionalLong.of(domain);
        admit(block, false);
        return block;
    }

    private void admit(RegisteredBlock block, boolean exposed) {
        registerAndRelease(block, engine.callQuietly(() -> {
            byScope.computeIfAbsent(block.memory.scope(), _ -> new Blocks()).add(block);
            if (exposed) {
                byRegion.put(block.region, block);
            }
            block.hold();
            return List.copyOf(adapters);
        }));
    }

    private void registerAndRelease(RegisteredBlock block, List<Adapter> chosen) {
        for (Adapter adapter : chosen) {
            Registration registration = adapter.register(block.memory, block.access);
            if (registration != null && !engine.call(() -> keep(block, adapter, registration))) {
                Adapter.release(registration);
            }
        }
        block.release();
        engine.signal();
    }

    private boolean keep(RegisteredBlock block, Adapter adapter, Registration registration) {
        Blocks blocks = byScope.get(block.memory.scope());
        boolean wanted = adapters.contains(adapter) && blocks != null && blocks.all.contains(block);
        return wanted && block.registrations.putIfAbsent(adapter, registration) == null;
    }

    /** Any thread: ends peers' access to a region. */
    void withdraw(long id) {
        if (!engine.callQuietly(() -> byRegion.containsKey(id))) {
            return;
        }
        deregister(engine.call(() -> {
            RegisteredBlock block = byRegion.remove(id);
            Blocks blocks = block == null ? null : byScope.get(block.memory.scope());
            if (block == null || blocks == null) {
                return List.of();
            }
            blocks.buffers.remove(block);
            return recall(List.of(block));
        }));
    }

    /** Any thread: ends every registration of an arena that is about to be freed. */
    void retire(MemorySegment.Scope scope) {
        deregister(engine.call(() -> {
            Blocks blocks = byScope.get(scope);
            if (blocks == null) {
                return List.of();
            }
            blocks.all.forEach(block -> byRegion.remove(block.region, block));
            blocks.buffers.clear();
            return recall(List.copyOf(blocks.all));
        }));
    }

    private static List<RegisteredBlock> recall(List<RegisteredBlock> blocks) {
        blocks.forEach(block -> block.borrowers.forEach(borrower -> borrower.recall(block)));
        return blocks;
    }

    /** The holder of the progress lock cannot wait for peers. One that still uses its key then breaks its link, and gets an error on the next. */
    private void deregister(List<RegisteredBlock> blocks) {
        for (RegisteredBlock block : blocks) {
            try {
                if (!engine.holdsLock()) {
                    engine.await(() -> block.holds.get() == 0);
                }
            } catch (YonderException _) {
                // The rank has left its job, and its transports are closed.
            }
            engine.call(() -> List.copyOf(block.registrations.values())).forEach(Adapter::release);
            engine.run(() -> forget(block));
        }
    }

    private void forget(RegisteredBlock block) {
        // Only one that an arriving adapter made meanwhile is still open.
        block.registrations.values().forEach(Adapter::release);
        block.registrations.clear();
        byScope.computeIfPresent(
                block.memory.scope(), (_, blocks) -> blocks.all.remove(block) && blocks.all.isEmpty() ? null : blocks);
    }

    /** Caller holds the progress lock. Returns the block that peers may reach under a region's id. */
    public @Nullable RegisteredBlock region(long id) {
        return byRegion.get(id);
    }

    /** Caller holds the progress lock. Returns a block that holds the whole buffer. */
    public @Nullable RegisteredBlock holding(MemorySegment buffer) {
        Blocks blocks = byScope.get(buffer.scope());
        int index = blocks == null ? -1 : blocks.floor(buffer.address());
        RegisteredBlock block = blocks == null || index < 0 ? null : blocks.buffers.get(index);
        return block != null && buffer.address() + buffer.byteSize() <= block.end() ? block : null;
    }

    /** Caller holds the progress lock. Returns the newest adapter that may apply atomics to the block. */
    public @Nullable Adapter atomicsAdapter(RegisteredBlock block) {
        for (int i = adapters.size() - 1; i >= 0; i--) {
            if (block.takesAtomicsFrom(adapters.get(i))) {
                return adapters.get(i);
            }
        }
        return null;
    }

    /** Any thread: returns the atomics domain of the newest adapter that has one, or throws {@code UNSUPPORTED}. */
    public long atomicsDomain() {
        return engine.call(() -> adapters.reversed().stream()
                .flatMapToLong(adapter -> adapter.atomicsDomain().stream())
                .findFirst()
                .orElseThrow(() -> new YonderException(ErrorCode.UNSUPPORTED, whyNoAtomics())));
    }

    private String whyNoAtomics() {
        if (!adapters.isEmpty()) {
            return "its RDMA device has no atomics";
        }
        return encrypted
                ? "NIC atomics would bypass TLS; for a trusted fabric, set core.encrypt=except-rdma"
                : "no RDMA transport is running, and NIC atomics need one; 'yonder info' says why";
    }

    /** Any thread: says whether the transport of this name has the domain's adapter open. */
    public boolean servesAtomics(String transport, long domain) {
        return engine.call(() -> adapters.stream()
                .anyMatch(adapter -> adapter.transport.equals(transport)
                        && adapter.atomicsDomain().equals(OptionalLong.of(domain))));
    }

    /** Any thread: leaves an exposed region's atomics to the domain's adapter, or throws {@code NO_RESOURCES}. */
    public void useNicAtomics(long id, long domain) {
        engine.run(() -> {
            RegisteredBlock block = byRegion.get(id);
            if (block == null) {
                return;
            }
            block.atomicsDomain = OptionalLong.of(domain);
            if (atomicsAdapter(block) == null) {
                String why = adapters.isEmpty()
                        ? "its RDMA transport has stopped"
                        : adapters.getLast().lastRefusal();
                throw new YonderException(ErrorCode.NO_RESOURCES, why);
            }
        });
    }
}
