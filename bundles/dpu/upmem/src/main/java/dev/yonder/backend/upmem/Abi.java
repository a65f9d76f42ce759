package dev.yonder.backend.upmem;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.util.Optional;

/** The structures and constants of libdpu on x86-64 Linux. Members have their C names, so that a compiler can check them. */
final class Abi {
    /** The union's first arm. In a set of one DPU, that DPU's pointer lies over {@code nr_ranks} and its padding. */
    static final StructLayout SET = MemoryLayout.structLayout(
                    JAVA_INT.withName("kind"),
                    // dpu_free compares whole structures, so the padding is a member, and is passed on as it came.
                    JAVA_INT,
                    ADDRESS.withName("dpu"),
                    ADDRESS.withName("list.ranks"))
            .withName("dpu_set_t");

    static final StructLayout SYMBOL = MemoryLayout.structLayout(
                    JAVA_INT.withName("address"), JAVA_INT.withName("size"))
            .withName("dpu_symbol_t");

    static final StructLayout BLOCK = MemoryLayout.structLayout(
                    ADDRESS.withName("addr"), JAVA_INT.withName("length"), MemoryLayout.paddingLayout(4))
            .withName("sg_block_info");

    /** SDK 2023.1 lacks the last member, and does not read it. */
    static final StructLayout GET_BLOCK = MemoryLayout.structLayout(
                    ADDRESS.withName("f"), ADDRESS.withName("args"), JAVA_LONG.withName("args_size"))
            .withName("get_block_t");

    static final StructLayout RANK_ITERATOR = iterator(ADDRESS.withName("set")).withName("dpu_set_rank_iterator_t");
    static final StructLayout DPU_ITERATOR =
            iterator(RANK_ITERATOR.withName("rank_iterator")).withName("dpu_set_dpu_iterator_t");

    static final int ALLOCATE_ALL = 0xFFFFFFFF;
    static final int ASYNCHRONOUS = 0;
    static final int SYNCHRONOUS = 1;
    static final int XFER_TO_DPU = 0;
    static final int XFER_FROM_DPU = 1;
    static final int XFER_DEFAULT = 0;
    static final int XFER_PARALLEL = 4;
    static final int SG_XFER_DISABLE_LENGTH_CHECK = 4;

    static final long MRAM_BASE = 0x0800_0000L;
    static final long IRAM_BASE = 0x8000_0000L;
    static final long ATOMIC_BASE = 0xF000_0000L;

    private Abi() {}

    private static StructLayout iterator(MemoryLayout source) {
        return MemoryLayout.structLayout(
                source,
                JAVA_INT.withName("count"),
                JAVA_INT.withName("next_idx"),
                JAVA_BOOLEAN.withName("has_next"),
                MemoryLayout.paddingLayout(7),
                SET.withName("next"));
    }

    static long offset(StructLayout structure, String member) {
        return structure.byteOffset(PathElement.groupElement(member));
    }

    static int direction(Direction direction) {
        return direction == Direction.TO_DPU ? XFER_TO_DPU : XFER_FROM_DPU;
    }

    static MemorySegment symbol(DpuSymbol symbol) {
        long base = symbol.memory() == DpuMemory.MRAM ? MRAM_BASE : symbol.memory() == DpuMemory.IRAM ? IRAM_BASE : 0;
        return MemorySegment.ofArray(new int[] {(int) (base + symbol.address()), (int) symbol.byteSize()});
    }

    /** Returns nothing for an atomic bit, which no transfer reaches. */
    static Optional<DpuSymbol> symbol(String name, MemorySegment found) {
        long address = Integer.toUnsignedLong(found.get(JAVA_INT, offset(SYMBOL, "address")));
        long size = Integer.toUnsignedLong(found.get(JAVA_INT, offset(SYMBOL, "size")));
        if (address >= ATOMIC_BASE) {
            return Optional.empty();
        }
        return Optional.of(
                address >= IRAM_BASE
                        ? new DpuSymbol(name, DpuMemory.IRAM, address - IRAM_BASE, size)
                        : address >= MRAM_BASE
                                ? new DpuSymbol(name, DpuMemory.MRAM, address - MRAM_BASE, size)
                                : new DpuSymbol(name, DpuMemory.WRAM, address, size));
    }
}
