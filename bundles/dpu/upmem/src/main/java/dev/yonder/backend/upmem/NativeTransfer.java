package dev.yonder.backend.upmem;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.dpu.Direction;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;

/** One transfer on one rank. Buffers that are not pinned are staged, a piece at a time. */
final class NativeTransfer {
    /** For each DPU, so 16 MiB for a rank. */
    private static final long PIECE_BYTES = 256 << 10;

    private static final FunctionDescriptor GET_BLOCK =
            FunctionDescriptor.of(JAVA_BOOLEAN, ADDRESS.withTargetLayout(Abi.BLOCK), JAVA_INT, JAVA_INT, ADDRESS);

    private final LibDpu library;
    private final NativeSet set;
    private final Transfer transfer;
    private final MemorySegment symbol;
    private final int firstDpu;
    private final boolean wholeRank;

    NativeTransfer(LibDpu library, NativeSet set, Transfer transfer) {
        this.library = library;
        this.set = set;
        this.transfer = transfer;
        symbol = Abi.symbol(transfer.symbol());
        firstDpu = transfer.blocks().keySet().iterator().next();
        wholeRank = transfer.blocks().size() == set.device().rankSizes().get(transfer.rank());
    }

    void run() {
        Transfer.Kind kind = transfer.kind();
        if (transfer.parallel() && !library.sdk.hasParallelTransfers()) {
            throw library.missingFunction(kind == Transfer.Kind.FIFO ? "dpu_fifo_push_xfer" : "DPU_XFER_PARALLEL");
        }
        if (kind == Transfer.Kind.SCATTER || kind == Transfer.Kind.BROADCAST) {
            // Bound now, so that an old SDK's refusal does not depend on which call these buffers happen to take.
            MethodHandle _ =
                    library.bind(kind == Transfer.Kind.SCATTER ? Call.PUSH_SG_XFER_SYMBOL : Call.BROADCAST_TO_SYMBOL);
        }
        if (transfer.pinned() && kind != Transfer.Kind.SCATTER) {
            Map<Integer, MemorySegment> buffers = new HashMap<>();
            transfer.blocks().forEach((dpu, blocks) -> buffers.put(dpu, blocks.getFirst()));
            move(buffers, 0, transfer.length());
        } else if (transfer.pinned() && wholeRank) {
            scatter();
        } else {
            stage();
        }
    }

    private boolean hasOneBuffer() {
        return transfer.kind() == Transfer.Kind.COPY || transfer.kind() == Transfer.Kind.BROADCAST;
    }

    private void stage() {
        try (Arena arena = Arena.ofConfined()) {
            Map<Integer, MemorySegment> pieces = new HashMap<>();
            for (int dpu : hasOneBuffer() ? Set.of(firstDpu) : transfer.blocks().keySet()) {
                pieces.put(dpu, arena.allocate(Math.min(PIECE_BYTES, transfer.length()), 64));
            }
            for (long done = 0; done < transfer.length(); done += PIECE_BYTES) {
                long start = done;
                long length = Math.min(PIECE_BYTES, transfer.length() - done);
                if (transfer.direction() == Direction.FROM_DPU) {
                    move(pieces, start, length);
                }
                pieces.forEach((dpu, piece) -> transfer.copy(dpu, start, piece.asSlice(0, length)));
                if (transfer.direction() == Direction.TO_DPU) {
                    move(pieces, start, length);
                }
            }
        }
    }

    private void move(Map<Integer, MemorySegment> buffers, long start, long length) {
        int offset = (int) (transfer.offset() + start);
        MemorySegment first = Objects.requireNonNull(buffers.get(firstDpu));
        // A broadcast of libdpu's is never parallel.
        if (!hasOneBuffer() || transfer.parallel()) {
            push(dpu -> buffers.getOrDefault(dpu, first), offset, length);
        } else if (transfer.direction() == Direction.FROM_DPU) {
            call(Call.COPY_FROM_SYMBOL, set.dpu(firstDpu), symbol, offset, first, length);
        } else if (transfer.kind() == Transfer.Kind.COPY) {
            call(Call.COPY_TO_SYMBOL, set.covering(transfer.blocks().keySet()), symbol, offset, first, length);
        } else {
            MemorySegment targets = set.covering(transfer.blocks().keySet());
            call(Call.BROADCAST_TO_SYMBOL, targets, symbol, offset, first, length, Abi.XFER_DEFAULT);
        }
    }

    private void push(IntFunction<MemorySegment> bufferOf, int offset, long length) {
        MemorySegment rank = set.rank(transfer.rank());
        try {
            for (int dpu : transfer.blocks().keySet()) {
                library.check(Call.PREPARE_XFER, dpu, transfer.symbol().name(), set.dpu(dpu), bufferOf.apply(dpu));
            }
            int flags = transfer.parallel() ? Abi.XFER_PARALLEL : Abi.XFER_DEFAULT;
            call(Call.PUSH_XFER_SYMBOL, rank, Abi.direction(transfer.direction()), symbol, offset, length, flags);
        } catch (RuntimeException e) {
            // The library would keep the addresses, and use them in the next push.
            int _ = library.status(Call.PREPARE_XFER, rank, MemorySegment.NULL);
            throw e;
        }
    }

    private void scatter() {
        try (Arena arena = Arena.ofShared()) {
            MethodHandle target = MethodHandles.lookup().bind(this, "getBlock", GET_BLOCK.toMethodType());
            MemorySegment getBlock = arena.allocate(Abi.GET_BLOCK);
            MemorySegment stub = Linker.nativeLinker().upcallStub(target, GET_BLOCK, arena);
            getBlock.set(ADDRESS, Abi.offset(Abi.GET_BLOCK, "f"), stub);
            // The library copies the arguments, so there must be some.
            getBlock.set(ADDRESS, Abi.offset(Abi.GET_BLOCK, "args"), arena.allocate(JAVA_LONG));
            getBlock.set(JAVA_LONG, Abi.offset(Abi.GET_BLOCK, "args_size"), Long.BYTES);
            call(
                    Call.PUSH_SG_XFER_SYMBOL,
                    set.rank(transfer.rank()),
                    Abi.direction(transfer.direction()),
                    symbol,
                    (int) transfer.offset(),
                    transfer.length(),
                    getBlock,
                    Abi.SG_XFER_DISABLE_LENGTH_CHECK);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Called on a thread of the library, where a throw would end the JVM. The DPU's index is in the whole set. */
    @SuppressWarnings("unused")
    private boolean getBlock(MemorySegment out, int dpu, int index, MemorySegment arguments) {
        List<MemorySegment> blocks = transfer.blocks().getOrDefault(dpu, List.of());
        if (index < 0 || index >= blocks.size()) {
            return false;
        }
        MemorySegment block = blocks.get(index);
        out.set(ADDRESS, Abi.offset(Abi.BLOCK, "addr"), block);
        out.set(JAVA_INT, Abi.offset(Abi.BLOCK, "length"), (int) block.byteSize());
        return true;
    }

    private void call(Call call, Object... arguments) {
        int dpu = transfer.blocks().size() == 1 ? firstDpu : -1;
        library.check(call, dpu, transfer.symbol().name(), arguments);
    }
}
