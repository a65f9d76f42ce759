package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Private memory that reads as zeros, and costs a page only where it has been written. It starts on a page, and does not count against {@code -XX:MaxDirectMemorySize}. */
public final class SparseMemory {
    private static final int MAP_PRIVATE_ANONYMOUS_NORESERVE = 0x4022;
    private static final int MADV_DONTNEED = 4;
    private static final int MADV_NOHUGEPAGE = 15;
    private static final MethodHandle MADVISE =
            Syscalls.bind("madvise", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT));

    private SparseMemory() {}

    /** Maps it until the arena closes. */
    public static MemorySegment map(long byteSize, Arena arena) throws IOException {
        MemorySegment memory = new Syscalls()
                .map(byteSize, MAP_PRIVATE_ANONYMOUS_NORESERVE, -1, 0, "reserving " + byteSize + " bytes of addresses")
                .reinterpret(arena, MemoryFile::unmap);
        // With huge pages one byte would cost 2 MiB. A kernel without them refuses the advice.
        boolean _ = advise(memory, MADV_NOHUGEPAGE);
        return memory;
    }

    /** Zeroes whole pages of such a mapping, and gives them back. */
    public static void discard(MemorySegment pages) {
        if (!advise(pages, MADV_DONTNEED)) {
            pages.fill((byte) 0);
        }
    }

    /** Returns an object that discards the pages when it is closed. */
    public static AutoCloseable discardOnClose(MemorySegment pages) {
        return () -> discard(pages);
    }

    private static boolean advise(MemorySegment pages, int advice) {
        try {
            return (int) MADVISE.invokeExact(pages, pages.byteSize(), advice) == 0;
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
