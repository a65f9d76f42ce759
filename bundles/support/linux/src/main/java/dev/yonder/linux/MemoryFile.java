package dev.yonder.linux;

import java.io.IOException;
import java.lang.foreign.MemorySegment;

/**
 * A memfd of a fixed size. It has no name in any file system, so it ends with the last process that has it open or
 * mapped. Another process gets its descriptor through {@link UnixSockets}. One thread at a time.
 */
public final class MemoryFile implements AutoCloseable {
    private static final int MFD_CLOEXEC_AND_SEALING = 3;
    private static final int F_ADD_SEALS = 1033;
    private static final int F_GET_SEALS = 1034;
    private static final int SEAL_SHRINK = 2;
    private static final int PUNCH_HOLE_KEEP_SIZE = 3;
    private static final int MAP_SHARED = 1;

    /** {@code MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE}. */
    private static final int MAP_ZEROS_IN_PLACE = 0x2 | 0x10 | 0x20 | 0x4000;

    private final Syscalls system;
    private final int descriptor;
    private final long byteSize;

    private MemoryFile(Syscalls system, int descriptor, long byteSize) {
        this.system = system;
        this.descriptor = descriptor;
        this.byteSize = byteSize;
    }

    /** Makes a zero-filled file with every page reserved, so that a full machine is an error here and no signal later. */
    public static MemoryFile create(String label, long byteSize) throws IOException {
        return create(label, byteSize, true);
    }

    /** Makes a zero-filled file whose pages take memory only once they are used. */
    public static MemoryFile createSparse(String label, long byteSize) throws IOException {
        return create(label, byteSize, false);
    }

    private static MemoryFile create(String label, long byteSize, boolean reserve) throws IOException {
        Syscalls system = new Syscalls();
        system.scratch.setString(0, label);
        int descriptor = (int) Syscalls.check(
                system.call(Call.MEMFD_CREATE, system.scratch.address(), MFD_CLOEXEC_AND_SEALING, 0, 0),
                "memfd_create");
        try {
            Syscalls.check(system.call(Call.FCHMOD, descriptor, 0600, 0, 0), "fchmod");
            if (!reserve) {
                Syscalls.check(system.call(Call.FTRUNCATE, descriptor, byteSize, 0, 0), "ftruncate");
            }
            for (long reserved = 0; reserve && reserved < byteSize; ) {
                long step = FreeMemory.nextStep(byteSize, reserved);
                long result = system.call(Call.FALLOCATE, descriptor, 0, reserved, step);
                if (result != -Syscalls.EINTR) {
                    Syscalls.check(result, "reserving " + byteSize + " bytes");
                    reserved += step;
                }
            }
            Syscalls.check(system.call(Call.FCNTL, descriptor, F_ADD_SEALS, SEAL_SHRINK, 0), "sealing");
            return new MemoryFile(system, descriptor, byteSize);
        } catch (IOException e) {
            system.close(descriptor);
            throw e;
        }
    }

    /** Takes over a descriptor that another process has sent. Refuses a file of another size, or one that could shrink under a mapping. */
    public static MemoryFile adopt(int descriptor, long byteSize) throws IOException {
        Syscalls system = new Syscalls();
        long seals = system.call(Call.FCNTL, descriptor, F_GET_SEALS, 0, 0);
        if (seals < 0
                || (seals & SEAL_SHRINK) == 0
                || system.call(Call.LSEEK, descriptor, 0, FileCalls.SEEK_END, 0) != byteSize) {
            system.close(descriptor);
            throw new IOException("the peer sent no sealed shared memory of " + byteSize + " bytes");
        }
        return new MemoryFile(system, descriptor, byteSize);
    }

    public int descriptor() {
        return descriptor;
    }

    /** Gives back the pages from an offset on, in every process that maps them. They then read as zeros. */
    public void punchFrom(long offset) {
        // Past the end, so that a last page that is not full goes too.
        system.call(Call.FALLOCATE, descriptor, PUNCH_HOLE_KEEP_SIZE, offset, 2 * byteSize);
    }

    /** Maps the file until {@link #unmap}. Nothing checks later access, so the mapping must have one owner. */
    public MemorySegment mapUnmanaged() throws IOException {
        return system.map(byteSize, MAP_SHARED, descriptor, 0, "mapping " + byteSize + " bytes");
    }

    /** Drops a mapping's file but keeps its addresses, until {@link #unmap}. If the kernel refuses, the file stays until then. */
    public static void replaceWithZeros(MemorySegment mapping) {
        long address = mapping.address();
        new Syscalls()
                .call(Call.MMAP, address, mapping.byteSize(), Syscalls.PROT_READ_WRITE, MAP_ZEROS_IN_PLACE, -1, 0);
    }

    public static void unmap(MemorySegment mapping) {
        new Syscalls().call(Call.MUNMAP, mapping.address(), mapping.byteSize(), 0, 0);
    }

    @Override
    public void close() {
        system.close(descriptor);
    }
}
