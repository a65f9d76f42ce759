package dev.yonder.itests.stress;

import dev.yonder.core.Mapping;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/** Lends each of a test's states a part of one piece of memory, in turn. Thread-safe. */
final class Slots {
    /** More than the states that {@link StressTest} lets jcstress keep at a time. */
    static final int COUNT = 4 * StressTest.STRIDE_SIZE * StressTest.STRIDE_COUNT;

    /** Covers a guard, or a ring's counts, flags and first bytes. */
    private static final long CLEARED_BYTES = 8192;

    private final MemorySegment memory;
    private final long slotBytes;
    private final AtomicLong taken = new AtomicLong();

    Slots(MemorySegment memory) {
        this.memory = memory;
        slotBytes = memory.byteSize() / COUNT;
    }

    static Slots of(long slotBytes) {
        return new Slots(Arena.global().allocate(COUNT * slotBytes, 4096));
    }

    /** Maps enough memory for slots of a size. */
    static Mapping map(long slotBytes) {
        try (MemoryFile file = MemoryFile.create("slots", COUNT * slotBytes)) {
            return new Mapping(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Fills the next slot, or the head of a long one, with zeros, and returns its offset. */
    long nextOffset() {
        long offset = taken.getAndIncrement() % COUNT * slotBytes;
        memory.asSlice(offset, Math.min(slotBytes, CLEARED_BYTES)).fill((byte) 0);
        return offset;
    }

    MemorySegment next() {
        return memory.asSlice(nextOffset(), slotBytes);
    }
}
