package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Private memory in transparent huge pages, where the kernel gives them. A device then gets a large transfer in one piece. */
public final class HugePages {
    public static final long BYTES = 2 << 20;

    private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
    private static final int MADV_HUGEPAGE = 14;
    private static final int PAGE = 4096;

    private HugePages() {}

    /** Returns zero-filled memory, with every page there, that lasts until the arena closes. */
    public static MemorySegment allocate(Arena arena, long byteSize) throws IOException {
        FreeMemory.require(byteSize);
        Syscalls system = new Syscalls();
        MemorySegment mapping = system.map(byteSize + BYTES, MAP_PRIVATE_ANONYMOUS, -1, 0, "mmap")
                .reinterpret(arena, MemoryFile::unmap);
        MemorySegment memory = mapping.asSlice(-mapping.address() & (BYTES - 1), byteSize);
        system.call(Call.MADVISE, memory.address(), byteSize, MADV_HUGEPAGE, 0);
        for (long at = 0; at < byteSize; at += PAGE) {
            memory.set(JAVA_BYTE, at, (byte) 0);
        }
        return memory;
    }
}
