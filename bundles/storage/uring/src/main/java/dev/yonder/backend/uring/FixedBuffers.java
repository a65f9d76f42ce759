package dev.yonder.backend.uring;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.linux.LockedMemory;
import dev.yonder.linux.UringCalls;
import dev.yonder.spi.storage.RegisteredMemory;
import dev.yonder.spi.storage.Registrations;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The ring's table of buffers that the kernel keeps pinned. A buffer gets a slot on first use, if the table, the kernel
 * (5.19 or later) and {@code RLIMIT_MEMLOCK} allow; if not, it is used like any other memory. Pinning only saves time, so a
 * finite limit is left to RDMA, which cannot work without it. Thread-safe.
 */
final class FixedBuffers implements AutoCloseable {
    static final int NONE = -1;

    private static final int SLOTS = 1024;
    private static final long MAX_BYTES = 1L << 30;
    private static final int REGISTER_BUFFERS2 = 15;
    private static final int REGISTER_BUFFERS_UPDATE = 16;
    private static final int SPARSE = 1;
    /** The size of both {@code io_uring_rsrc_register} and {@code io_uring_rsrc_update2}. */
    private static final long ARGUMENT_BYTES = 32;

    private final int ring;
    private final boolean hasTable;
    private final BitSet taken = new BitSet();
    private final Registrations<RegisteredMemory, Integer> slots = new Registrations<>(this::pin, this::unpin);

    FixedBuffers(int ring) {
        this.ring = ring;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment table = arena.allocate(ARGUMENT_BYTES, Long.BYTES);
            table.set(JAVA_INT, 0, SLOTS);
            table.set(JAVA_INT, 4, SPARSE);
            hasTable = UringCalls.register(ring, REGISTER_BUFFERS2, table) >= 0;
        }
    }

    /** Returns the memory's slot, or {@link #NONE}. */
    int slotOf(@Nullable RegisteredMemory memory) {
        return memory == null || !hasTable ? NONE : slots.of(memory);
    }

    private int pin(RegisteredMemory memory) {
        int slot = taken.nextClearBit(0);
        if (slot == SLOTS
                || memory.byteSize() > MAX_BYTES
                || LockedMemory.isScarceForRdma()
                || !update(slot, memory.address(), memory.byteSize())) {
            return NONE;
        }
        taken.set(slot);
        return slot;
    }

    private void unpin(int slot) {
        if (slot != NONE) {
            update(slot, 0, 0);
            taken.clear(slot);
        }
    }

    private boolean update(int slot, long address, long byteSize) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment change = arena.allocate(ARGUMENT_BYTES, Long.BYTES);
            change.set(JAVA_INT, 0, slot);
            MemorySegment iovec = arena.allocateFrom(JAVA_LONG, address, byteSize);
            change.set(JAVA_LONG, 8, iovec.address());
            change.set(JAVA_INT, 24, 1);
            return UringCalls.register(ring, REGISTER_BUFFERS_UPDATE, change) == 1;
        }
    }

    @Override
    public void close() {
        slots.close();
    }
}
