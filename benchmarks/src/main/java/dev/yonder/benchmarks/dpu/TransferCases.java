package dev.yonder.benchmarks.dpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** Moves a share to or from each DPU, in turns with a peer that copies the same pieces on one thread. */
final class TransferCases {
    private static final int SCATTER_BLOCKS = 16;

    private final DpuCases cases;
    private final DpuSet set;
    private final long share;
    private final String suffix;
    private final MemorySegment source;
    private final MemorySegment back;
    /** What the peer has for MRAM. */
    private final MemorySegment peer;

    TransferCases(DpuCases cases, DpuSet set, Arena arena, long share, String suffix) {
        this.cases = cases;
        this.set = set;
        this.share = share;
        this.suffix = suffix;
        long total = set.dpus().size() * share;
        source = arena.allocate(total, 4096);
        back = arena.allocate(total, 4096);
        peer = arena.allocate(total, 4096);
        SplittableRandom random = new SplittableRandom(suffix.length());
        for (long at = 0; at < total; at += Long.BYTES) {
            source.set(JAVA_LONG, at, random.nextLong());
        }
    }

    void run() {
        compare(
                "to-dpu",
                () -> push(Direction.TO_DPU, source),
                dpu -> shareOf(peer, dpu).copyFrom(shareOf(source, dpu)));
        compare(
                "from-dpu",
                () -> push(Direction.FROM_DPU, back),
                dpu -> shareOf(back, dpu).copyFrom(shareOf(peer, dpu)));
        checkMram("a push");

        MemorySegment first = source.asSlice(0, share);
        compare(
                "broadcast",
                () -> set.broadcast(DpuSymbol.MRAM_HEAP, 0, first),
                dpu -> shareOf(peer, dpu).copyFrom(first));
        checkMram("a broadcast");

        long block = share / SCATTER_BLOCKS;
        List<List<MemorySegment>> backwards = set.dpus().stream()
                .map(dpu -> shareOf(source, dpu)
                        .elements(MemoryLayout.sequenceLayout(block, JAVA_BYTE))
                        .toList()
                        .reversed())
                .toList();
        compare(
                "scatter",
                () -> set.scatterGather(
                        Direction.TO_DPU, DpuSymbol.MRAM_HEAP, 0, share, dpu -> backwards.get(dpu.index())),
                dpu -> {
                    for (int i = 0; i < SCATTER_BLOCKS; i++) {
                        MemorySegment.copy(backwards.get(dpu.index()).get(i), 0, shareOf(peer, dpu), i * block, block);
                    }
                });
        checkMram("a scatter");
    }

    private MemorySegment shareOf(MemorySegment all, Dpu dpu) {
        return all.asSlice(dpu.index() * share, share);
    }

    private void push(Direction direction, MemorySegment all) {
        set.dpus().forEach(dpu -> dpu.prepare(shareOf(all, dpu)));
        set.push(direction, DpuSymbol.MRAM_HEAP, 0, share);
    }

    private void checkMram(String what) {
        back.fill((byte) 0);
        push(Direction.FROM_DPU, back);
        DpuCases.check(back.mismatch(peer) < 0, what);
    }

    private void compare(String name, Runnable transfer, Consumer<Dpu> copyOneShare) {
        double[] nanos = cases.medianNanos(transfer, () -> set.dpus().forEach(copyOneShare));
        DpuCases.print(
                name + suffix, "GB/s", peer.byteSize() / nanos[0], peer.byteSize() / nanos[1], "MemorySegment.copy");
    }
}
