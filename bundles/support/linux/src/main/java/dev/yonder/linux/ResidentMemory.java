package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Private, zero-filled memory with every page there. It throws {@link IOException} where {@link FreeMemory} finds no room. */
public final class ResidentMemory {
    private static final long HUGE_PAGE_BYTES = 2 << 20;
    private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
    private static final int MADV_HUGEPAGE = 14;
    private static final int MADV_POPULATE_WRITE = 23;
    private static final int PAGE = 4096;

    private ResidentMemory() {}

    /** As {@link Arena#allocate(long, long)}, for an arena of the JDK that is not automatic. */
    public static MemorySegment allocate(Arena arena, long byteSize, long alignment) throws IOException {
        long step = FreeMemory.nextStep(byteSize, 0);
        if (step == byteSize) {
            return arena.allocate(byteSize, alignment);
        }
        // The arena checks the alignment, and that it is open.
        MemorySegment _ = arena.allocate(0, alignment);
        return map(arena, byteSize, alignment, step, false);
    }

    /**
     * Returns memory that starts on a page and lasts until the arena closes, without calling the arena's allocator. From 2 MiB up it
     * asks for transparent huge pages, so that a device gets a large transfer in one piece.
     */
    public static MemorySegment mapPages(Arena arena, long byteSize) throws IOException {
        boolean huge = byteSize >= HUGE_PAGE_BYTES;
        return map(arena, byteSize, huge ? HUGE_PAGE_BYTES : PAGE, FreeMemory.nextStep(byteSize, 0), huge);
    }

    private static MemorySegment map(Arena arena, long byteSize, long alignment, long firstStep, boolean huge)
            throws IOException {
        Syscalls system = new Syscalls();
        MemorySegment mapping = system.map(byteSize + alignment, MAP_PRIVATE_ANONYMOUS, -1, 0, "mmap");
        long start = -mapping.address() & (alignment - 1);
        try {
            if (huge) {
                system.call(Call.MADVISE, mapping.address() + start, byteSize, MADV_HUGEPAGE, 0);
            }
            touch(mapping.asSlice(start, byteSize), firstStep, true);
            return mapping.reinterpret(arena, MemoryFile::unmap).asSlice(start, byteSize);
        } catch (IOException | RuntimeException e) {
            MemoryFile.unmap(mapping);
            throw e;
        }
    }

    /** Writes a zero to each page of new memory. The caller has the first step from {@link FreeMemory#nextStep}. */
    public static void touch(MemorySegment memory, long firstStep) throws IOException {
        touch(memory, firstStep, false);
    }

    /** From Linux 5.14, one call brings in many pages of a mapping, in much less time than their faults. */
    private static void touch(MemorySegment memory, long firstStep, boolean isMapping) throws IOException {
        long byteSize = memory.byteSize();
        for (long at = 0, step = firstStep; step > 0; step = FreeMemory.nextStep(byteSize, at)) {
            long end = at + step;
            if (!isMapping
                    || Syscalls.callBare(Call.MADVISE, memory.address() + at, step, MADV_POPULATE_WRITE, 0) != 0) {
                for (; at < end; at += PAGE) {
                    memory.set(JAVA_BYTE, at, (byte) 0);
                }
            }
            at = end;
        }
    }
}
