package dev.yonder.spi.dpu;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.yonder.dpu.kernel.DpuKernel;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Optional;

/** A program to load. Later releases may add kinds, so a driver refuses those that it does not know. */
public sealed interface ProgramImage {
    /**
     * The bytes of an executable, and the file that they came from if there is one.
     *
     * @param bytes a copy on the heap, which the driver may keep
     * @param file an absolute path
     */
    record Executable(MemorySegment bytes, Optional<Path> file) implements ProgramImage {
        /** {@return whether they start as an ELF file does} */
        public boolean isElf() {
            return bytes.byteSize() >= 4 && bytes.get(JAVA_INT_UNALIGNED, 0) == 0x464c457f;
        }
    }

    /**
     * A Java kernel.
     *
     * @param kernel shared by all the DPUs of the load
     */
    record Kernel(DpuKernel kernel) implements ProgramImage {}
}
