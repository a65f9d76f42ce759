package dev.yonder.linux;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Private memory that reads as zeros, and costs a page only where it has been written. It starts on a page, and does not count against {@code -XX:MaxDirectMemorySize}. */
public final class SparseMemory {
    private static final int MAP_PRIVATE_ANONYMOUS_NORESERVE = 0x4022;
    private static final int MADV_DONTNEED = 4;
    private static final int MADV_NOHUGEPAGE = 15;

    private SparseMemory() {}

    /** Maps it until the arena closes. */
    public static MemorySegment map(long byteSize, Arena arena) throws IOException {
        MemorySegment memory = new Syscalls()
                .map(byteSize, MAP_PRIVATE_ANONYMOUS_NORESERVE, -1, 0, "reserving " + byteSize + " bytes of addresses")
                .reinterpret(arena, MemoryFile::unmap);
        // With huge pages one byte would cost 2 MiB. A kernel without them refuses the advice.
        Syscalls.callBare(Call.MADVISE, memory.address(), byteSize, MADV_NOHUGEPAGE, 0);
        return memory;
    }

    /** Zeroes whole pages of such a mapping, and gives them back. Its arena must not close before this returns. */
    public static void discard(MemorySegment pages) {
        if (Syscalls.callBare(Call.MADVISE, pages.address(), pages.byteSize(), MADV_DONTNEED, 0) != 0) {
            pages.fill((byte) 0);
        }
    }

    /** Returns an object that discards the pages when it is closed. */
    public static AutoCloseable discardOnClose(MemorySegment pages) {
        return () -> discard(pages);
    }
}
