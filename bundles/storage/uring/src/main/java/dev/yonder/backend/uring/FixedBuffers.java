package dev.yonder.backend.uring;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.linux.UringCalls;
import dev.yonder.spi.storage.RegisteredMemory;
import dev.yonder.spi.storage.Registrations;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The ring's table of buffers that the kernel keeps pinned. A buffer gets a place on first use, if the table, the kernel (5.19
 * or later) and {@code RLIMIT_MEMLOCK} allow; if not, it is used like any other memory. Thread-safe.
 */
final class FixedBuffers implements AutoCloseable {
    static final int NONE = -1;

    private static final int PLACES = 1024;
    private static final long MAX_BYTES = 1L << 30;
    private static final int REGISTER_BUFFERS2 = 15;
    private static final int REGISTER_BUFFERS_UPDATE = 16;
    private static final int SPARSE = 1;
    /** The size of both {@code io_uring_rsrc_register} and {@code io_uring_rsrc_update2}. */
    private static final long ARGUMENT_BYTES = 32;

    private final int ring;
    private final boolean hasTable;
    private final BitSet taken = new BitSet();
    private final Registrations<RegisteredMemory, Integer> places = new Registrations<>(this::pin, this::unpin);

    FixedBuffers(int ring) {
        this.ring = ring;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment table = arena.allocate(ARGUMENT_BYTES, Long.BYTES);
            table.set(JAVA_INT, 0, PLACES);
            table.set(JAVA_INT, 4, SPARSE);
            hasTable = UringCalls.register(ring, REGISTER_BUFFERS2, table) >= 0;
        }
    }

    /** Returns the memory's place, or {@link #NONE}. */
    int placeOf(@Nullable RegisteredMemory memory) {
        return memory == null || !hasTable ? NONE : places.of(memory);
    }

    private int pin(RegisteredMemory memory) {
        int place = taken.nextClearBit(0);
        if (place == PLACES || memory.byteSize() > MAX_BYTES || !update(place, memory.address(), memory.byteSize())) {
            return NONE;
        }
        taken.set(place);
        return place;
    }

    private void unpin(int place) {
        if (place != NONE) {
            update(place, 0, 0);
            taken.clear(place);
        }
    }

    private boolean update(int place, long address, long byteSize) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment change = arena.allocate(ARGUMENT_BYTES, Long.BYTES);
            change.set(JAVA_INT, 0, place);
            change.set(
                    JAVA_LONG,
                    8,
                    arena.allocateFrom(JAVA_LONG, address, byteSize).address());
            change.set(JAVA_INT, 24, 1);
            return UringCalls.register(ring, REGISTER_BUFFERS_UPDATE, change) == 1;
        }
    }

    @Override
    public void close() {
        places.close();
    }
}
