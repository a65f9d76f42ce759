package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Lease;
import dev.yonder.linux.ResidentMemory;
import dev.yonder.spi.storage.RegisteredMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Registered host memory. */
final class HostBuffer extends RankBuffer {
    final MemorySegment segment;
    /** Null if the memory is the program's. */
    private final @Nullable Arena arena;

    private HostBuffer(RankStorage storage, Lease lease, MemorySegment segment, @Nullable Arena arena) {
        super(storage, lease, new RegisteredMemory(segment.address(), segment.byteSize(), RegisteredMemory.HOST));
        this.segment = segment;
        this.arena = arena;
    }

    static HostBuffer allocate(RankStorage storage, Lease lease, long byteSize) {
        checkSize(byteSize, 0);
        Arena arena = storage.memory.newArena();
        try {
            // The arena would register what it allocates for RDMA, at the cost of locked memory.
            return new HostBuffer(storage, lease, ResidentMemory.mapPages(arena, byteSize), arena);
        } catch (IOException | RuntimeException e) {
            arena.close();
            throw new YonderException(
                    ErrorCode.NO_RESOURCES, "no storage buffer of " + byteSize + " bytes: " + e.getMessage());
        }
    }

    static HostBuffer register(RankStorage storage, Lease lease, MemorySegment memory) {
        Buffers.checkSource(memory);
        return new HostBuffer(storage, lease, memory, null);
    }

    /** Says whether only closing this buffer frees its memory. */
    boolean ownsMemory() {
        return arena != null;
    }

    @Override
    public MemorySegment memory() {
        if (uses.isClosed()) {
            throw new YonderException(ErrorCode.CLOSED, CLOSED);
        }
        return segment;
    }

    @Override
    void copy(MemorySegment host, long bufferOffset, boolean intoBuffer) {
        if (intoBuffer) {
            Buffers.checkDestination(segment);
            Buffers.copy(host, 0, segment, bufferOffset, host.byteSize());
        } else {
            Buffers.checkSource(segment);
            Buffers.copy(segment, bufferOffset, host, 0, host.byteSize());
        }
    }

    @Override
    void free() {
        if (arena != null) {
            arena.close();
        }
    }
}
