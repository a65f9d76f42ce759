package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;

/**
 * What is remembered of a loaded executable. Its instructions are in each DPU's IRAM.
 *
 * @param symbols those that the host sees
 * @param functions by their address in IRAM
 * @param logState the WRAM address of the log's length and overflow flag, or {@link #NO_LOG}
 */
record ExecutableProgram(Map<String, DpuSymbol> symbols, NavigableMap<Long, DpuSymbol> functions, long logState) {
    static final long NO_LOG = -1;

    /** Tells the state of an executable from that of a kernel. */
    static boolean describes(Object state) {
        return state instanceof Map;
    }

    /** Restores a program from what {@link #state()} returned, in this version of the bundle or an earlier one. */
    @SuppressWarnings("unchecked")
    static ExecutableProgram resume(Object state) {
        Map<?, ?> parts = (Map<?, ?>) state;
        return new ExecutableProgram(
                (Map<String, DpuSymbol>) Objects.requireNonNull(parts.get("symbols")),
                (NavigableMap<Long, DpuSymbol>) Objects.requireNonNull(parts.get("functions")),
                (Long) Objects.requireNonNull(parts.get("logState")));
    }

    Object state() {
        return Map.of("symbols", symbols, "functions", functions, "logState", logState);
    }

    Optional<DpuSymbol> symbol(String name) {
        return Optional.ofNullable(symbols.get(name));
    }

    /** Gives an instruction's address as a disassembler of the file would, and its function. */
    String locate(int pc) {
        long offset = (long) pc * Long.BYTES;
        String address = "0x%x".formatted(ExecutableLoader.IRAM_BASE + offset);
        Map.Entry<Long, DpuSymbol> before = functions.floorEntry(offset);
        if (before == null || offset - before.getKey() >= before.getValue().byteSize()) {
            return address;
        }
        return "%s (%.200s+0x%x)".formatted(address, before.getValue().name(), offset - before.getKey());
    }

    /** Formats what the program's {@code printf} has left in the DPU's memory. */
    String log(Hardware hardware, int dpu) {
        DpuSymbol buffer = symbols.get("__stdout_buffer");
        if (buffer == null || buffer.memory() != DpuMemory.MRAM || logState == NO_LOG) {
            throw new DpuException(DpuError.LOG_CONTEXT_MISSING, "the program does not use printf", dpu, null);
        }
        MemorySegment wram = hardware.memory(dpu, DpuMemory.WRAM);
        MemorySegment mram = hardware.memory(dpu, DpuMemory.MRAM);
        long length = Integer.toUnsignedLong(wram.get(JAVA_INT_UNALIGNED, logState));
        if (wram.get(JAVA_INT_UNALIGNED, logState + Integer.BYTES) != 0) {
            String detail = "the launch overflowed its log of " + buffer.byteSize() + " bytes";
            throw new DpuException(DpuError.LOG_BUFFER_TOO_SMALL, detail, dpu, null);
        }
        if (length > buffer.byteSize() || buffer.address() + length > mram.byteSize()) {
            String detail = "the log's length is %d, and its buffer has %d bytes at MRAM address %d"
                    .formatted(length, buffer.byteSize(), buffer.address());
            throw new DpuException(DpuError.LOG_FORMAT, detail, dpu, null);
        }
        return PrintfLog.format(mram.asSlice(buffer.address(), length), dpu);
    }
}
