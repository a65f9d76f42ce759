package dev.yonder.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Objects;

/**
 * A named range of a DPU's memory.
 *
 * @param name its name in the program
 * @param memory the memory that it lies in
 * @param address bytes from the start of that memory
 * @param byteSize its length
 */
public record DpuSymbol(String name, DpuMemory memory, long address, long byteSize) {
    /** The name of the MRAM that the program's variables leave free. */
    public static final String MRAM_HEAP = "__sys_used_mram_end";

    /**
     * Checks the range.
     *
     * @param name its name in the program
     * @param memory the memory that it lies in
     * @param address bytes from the start of that memory
     * @param byteSize its length
     * @throws YonderException {@code INVALID_ARGUMENT} if the address or the length does not fit 32 bits
     */
    public DpuSymbol {
        Objects.requireNonNull(name, "name");
        Objects.requireNonNull(memory, "memory");
        if ((address | byteSize) >>> 32 != 0) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "symbol %s cannot have %d bytes at %d".formatted(name, byteSize, address));
        }
    }
}
