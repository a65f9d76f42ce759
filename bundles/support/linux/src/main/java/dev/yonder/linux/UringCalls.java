package dev.yonder.linux;

import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** The system calls of io_uring. Any thread. */
public final class UringCalls {
    private static final int MAP_SHARED_POPULATE = 0x8001;

    private UringCalls() {}

    /** Returns the ring's descriptor, or minus {@code errno}. */
    public static int setUp(int entries, MemorySegment parameters) {
        return (int) new Syscalls().call(Call.IO_URING_SETUP, entries, parameters.address(), 0, 0);
    }

    /** Returns how many entries the kernel took, or -1. Allocates nothing. */
    public static int enter(int ring, int toSubmit, int toAwait, int flags) {
        return (int) Syscalls.callBare(Call.IO_URING_ENTER, ring, toSubmit, toAwait, flags);
    }

    /** Returns the result, or minus {@code errno}. */
    public static long register(int ring, int opcode, MemorySegment argument) {
        return new Syscalls().call(Call.IO_URING_REGISTER, ring, opcode, argument.address(), argument.byteSize());
    }

    /** Maps a part of the ring until {@link MemoryFile#unmap}. */
    public static MemorySegment map(int ring, long offset, long byteSize) throws IOException {
        return new Syscalls().map(byteSize, MAP_SHARED_POPULATE, ring, offset, "mapping an io_uring");
    }
}
