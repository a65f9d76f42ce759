package dev.yonder.launcher.check.rank;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.launcher.check.rank.Sample.Piece;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/**
 * Checks the MRAM of one rank of DPUs, with no program. Each DPU has data of its own. What a push wrote is read by copies,
 * and the reverse, so a mix-up of DPUs shows.
 */
final class DpuCheck {
    private final Sample sample = new Sample(IntStream.of(8, 24, 72, 136, 2056, 4088, (256 << 10) + 8), 8);
    private final Piece whole = new Piece(0, sample.byteSize);
    private final DpuSymbol mram = new DpuSymbol("mram", DpuMemory.MRAM, 0, sample.byteSize);
    private final DpuSet set;
    /** A share of the sample's size for each DPU. */
    private final MemorySegment shares;

    private DpuCheck(DpuSet set, Arena arena) {
        this.set = set;
        shares = arena.allocate((long) set.dpus().size() * sample.byteSize, Long.BYTES);
    }

    static void run(Yonder yonder, String backend) {
        Say.STEP.print("allocating DPUs");
        DpuSet set = allocate(yonder, "backend=" + backend);
        Say.NOTE.print("DPUs checked: " + set.dpus().size());
        Arena arena = yonder.newArena();
        new DpuCheck(set, arena).check();
        Say.STEP.print("freeing the DPUs");
        set.close();
        arena.close();
    }

    private static DpuSet allocate(Yonder yonder, String profile) {
        try {
            return DpuSet.allocateRanks(yonder, 1, profile);
        } catch (YonderException e) {
            if (e.code() != ErrorCode.UNSUPPORTED) {
                throw e;
            }
            // The oldest SDK cannot allocate by ranks.
            return DpuSet.allocate(yonder, 1, profile);
        }
    }

    private void check() {
        Say.STEP.print("pushes to MRAM, and copies back");
        for (Dpu dpu : set.dpus()) {
            dpu.copyTo(mram, 0, sample.noise(seed(dpu, 0)));
            shareOf(dpu).copyFrom(sample.noise(seed(dpu, 1)));
        }
        sample.pieces.forEach(piece -> push(Direction.TO_DPU, piece));
        for (Dpu dpu : set.dpus()) {
            MemorySegment read = MemorySegment.ofArray(new byte[sample.byteSize]);
            dpu.copyFrom(mram, 0, read);
            sample.verify("the MRAM of DPU " + dpu.index(), read, sample.noise(seed(dpu, 1), seed(dpu, 0)));
        }

        Say.STEP.print("copies to MRAM, and pushes back");
        set.dpus().forEach(dpu -> dpu.copyTo(mram, 0, sample.noise(seed(dpu, 2))));
        sample.pieces.forEach(piece -> push(Direction.FROM_DPU, piece));
        for (Dpu dpu : set.dpus()) {
            sample.verify("the buffer of DPU " + dpu.index(), shareOf(dpu), sample.noise(seed(dpu, 2), seed(dpu, 1)));
        }

        Rates.bandwidth("to MRAM", shares.byteSize(), () -> push(Direction.TO_DPU, whole));
        Rates.bandwidth("from MRAM", shares.byteSize(), () -> push(Direction.FROM_DPU, whole));
    }

    private long seed(Dpu dpu, int round) {
        return (long) round * set.dpus().size() + dpu.index();
    }

    private MemorySegment shareOf(Dpu dpu) {
        return shares.asSlice((long) dpu.index() * sample.byteSize, sample.byteSize);
    }

    private void push(Direction direction, Piece piece) {
        set.dpus().forEach(dpu -> dpu.prepare(piece.of(shareOf(dpu))));
        set.push(direction, mram, piece.offset(), piece.length());
    }
}
