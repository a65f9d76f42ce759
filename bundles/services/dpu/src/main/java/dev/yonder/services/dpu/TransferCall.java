package dev.yonder.services.dpu;

import dev.yonder.Request;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.ScatterFlag;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call that moves data between the host and a range of a symbol. The constructor checks the range. Not thread-safe. */
final class TransferCall {
    /** The purpose of the buffers that are prepared for an ordinary push. */
    static final Object PUSH = new Object();

    private final AbstractGroup group;
    private final Direction direction;
    private final DpuSymbol symbol;
    private final long offset;
    private final long length;
    private final HostBuffers buffers;

    TransferCall(AbstractGroup group, Direction direction, DpuSymbol symbol, long offset, long length, boolean async) {
        this.group = group;
        this.direction = direction;
        this.symbol = symbol;
        this.offset = offset;
        this.length = length;
        group.allocation.checkOpen();
        buffers = new HostBuffers(group.allocation, direction, async);
        checkRange();
    }

    private void checkRange() {
        if (offset < 0 || length < 0 || length > symbol.byteSize() - offset) {
            throw refusal(
                    DpuError.INVALID_SYMBOL_ACCESS,
                    "%d bytes at offset %d are not inside its %d bytes".formatted(length, offset, symbol.byteSize()));
        }
        DpuMemory memory = symbol.memory();
        DpuError error =
                switch (memory) {
                    case WRAM -> DpuError.INVALID_WRAM_ACCESS;
                    case MRAM -> DpuError.INVALID_MRAM_ACCESS;
                    case IRAM -> DpuError.INVALID_IRAM_ACCESS;
                };
        long address = symbol.address() + offset;
        if ((address | length) % memory.alignment() != 0) {
            throw refusal(
                    error,
                    "the %s address %d (offset %d) and the length %d must be multiples of %d"
                            .formatted(memory, address, offset, length, memory.alignment()));
        }
        long size = group.allocation.device.sizeOf(memory);
        if (address + length > size) {
            throw refusal(
                    error, "%d bytes at address %d are not inside %s's %d".formatted(length, address, memory, size));
        }
    }

    private DpuException refusal(DpuError error, String detail) {
        return new DpuException(error, detail, group.dpuIndex(), symbol.name());
    }

    /** Moves one buffer to or from every DPU. */
    Request<Void> moveBuffer(Transfer.Kind kind, MemorySegment buffer, List<TransferFlag> flags) {
        boolean parallel = isParallel(flags);
        List<MemorySegment> blocks = List.of(buffers.register(buffer, length));
        return send(kind, parallel, _ -> blocks);
    }

    Request<Void> movePrepared(List<TransferFlag> flags) {
        boolean parallel = isParallel(flags);
        Map<Integer, MemorySegment> taken = group.takePrepared(PUSH, buffers, length, symbol.name(), flags);
        return send(Transfer.Kind.PUSH, parallel, dpu -> {
            MemorySegment buffer = taken.get(dpu.index());
            return buffer == null ? null : List.of(buffer);
        });
    }

    Request<Void> moveBlocks(Function<Dpu, List<MemorySegment>> blocks, List<ScatterFlag> flags) {
        if (symbol.memory() != DpuMemory.MRAM) {
            throw refusal(DpuError.SG_NOT_MRAM_SYMBOL, "it is in " + symbol.memory());
        }
        if (!group.allocation.limits.scatter()) {
            throw refusal(DpuError.SG_NOT_ACTIVATED, "allocate the set with sgXferEnable=true in its profile");
        }
        boolean exact = !flags.contains(ScatterFlag.DISABLE_LENGTH_CHECK);
        // The function runs before any block is checked, since it could free confined memory that had been shared.
        Map<Dpu, List<MemorySegment>> given = new HashMap<>();
        group.dpus().forEach(dpu -> given.put(dpu, List.copyOf(blocks.apply(dpu))));
        return send(
                Transfer.Kind.SCATTER,
                false,
                dpu -> registerBlocks(dpu, Objects.requireNonNull(given.get(dpu)), exact));
    }

    private List<MemorySegment> registerBlocks(Dpu dpu, List<MemorySegment> blocks, boolean exact) {
        int limit = group.allocation.limits.scatterBlocks();
        int most = limit == 0 ? group.allocation.dpuCount : limit;
        if (blocks.size() > most) {
            String detail = "it has " + blocks.size() + " blocks, and sgXferMaxBlocksPerDpu is " + most;
            throw new DpuException(DpuError.SG_TOO_MANY_BLOCKS, detail, dpu.index(), symbol.name());
        }
        long total = blocks.stream().mapToLong(MemorySegment::byteSize).sum();
        if (exact && total != length) {
            String detail = "its blocks have " + total + " bytes, and the length is " + length;
            throw new DpuException(DpuError.SG_LENGTH_MISMATCH, detail, dpu.index(), symbol.name());
        }
        List<MemorySegment> registered = new ArrayList<>();
        long left = length;
        for (MemorySegment block : blocks) {
            long used = Math.min(block.byteSize(), left);
            if (used > 0) {
                registered.add(buffers.register(block, used));
                left -= used;
            }
        }
        return registered;
    }

    private boolean isParallel(List<TransferFlag> flags) {
        boolean parallel = flags.contains(TransferFlag.PARALLEL);
        if (parallel && symbol.memory() != DpuMemory.WRAM) {
            throw refusal(
                    DpuError.INVALID_PARALLEL_MEMORY_TRANSFER,
                    "only WRAM can be reached while DPUs run, and it is in " + symbol.memory());
        }
        return parallel;
    }

    private Request<Void> send(
            Transfer.Kind kind, boolean parallel, Function<Dpu, @Nullable List<MemorySegment>> blocksOf) {
        return buffers.send(group.<List<MemorySegment>>jobs(parallel, blocksOf, (rank, blocks) -> {
            if (length > 0) {
                Transfer transfer = new Transfer(
                        kind, direction, symbol, offset, length, rank, blocks, parallel, buffers.arePinned());
                buffers.use(
                        () -> group.allocation.runDriver(driver -> driver.transfer(group.allocation.device, transfer)));
                group.allocation.counts.addBytes(blocks.values().stream()
                        .flatMap(List::stream)
                        .mapToLong(block -> Math.min(block.byteSize(), length))
                        .sum());
            }
        }));
    }
}
