package dev.yonder.benchmarks.dpu;

import static dev.yonder.benchmarks.Work.check;
import static dev.yonder.benchmarks.Work.churn;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Yonder;
import dev.yonder.benchmarks.CaseResult;
import dev.yonder.benchmarks.Figures;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rank of {@code bench dpu}. It prints a {@link CaseResult} for each case. */
public final class DpuCases {
    private static final String PROFILE = "backend=soft,sgXferEnable=true";
    private static final int DPUS = 64;
    private static final ProcessHandle SELF = ProcessHandle.current();

    private final Yonder yonder;
    private final int rounds;
    private final long steps;
    private final long warmUpNs;

    private DpuCases(Yonder yonder, boolean quick) {
        this.yonder = yonder;
        rounds = quick ? 3 : 15;
        steps = quick ? 1000 : 200_000;
        warmUpNs = quick ? 0 : 700_000_000;
    }

    /** Each tasklet runs a generator from a seed of its own, and adds where it ends to the DPU's result. */
    private static final class Churn extends DpuKernel {
        static final int TASKLETS = 16;

        final DpuSymbol steps = wram("steps", Long.BYTES);
        final DpuSymbol result = wram("result", Long.BYTES);

        Churn() {
            super(TASKLETS);
        }

        @Override
        public void run(Tasklet tasklet) {
            long end = churn(tasklet.id() + 1L, tasklet.memory(steps).get(JAVA_LONG, 0));
            MemorySegment sum = tasklet.memory(result);
            sum.set(JAVA_LONG, 0, (tasklet.id() == 0 ? 0 : sum.get(JAVA_LONG, 0)) + end);
        }
    }

    public static void main(String[] args) throws IOException {
        boolean quick = Boolean.parseBoolean(args[0]);
        try (Yonder yonder = Yonder.join()) {
            new DpuCases(yonder, quick).run(quick ? 64 << 10 : 4 << 20);
        }
    }

    /** Takes the bytes of each DPU's share in a bulk transfer. */
    private void run(long bulk) throws IOException {
        idleMemory();
        try (DpuSet set = DpuSet.allocate(yonder, DPUS, PROFILE)) {
            set.load(new Churn());
            try (Arena own = yonder.newArena()) {
                new TransferCases(set, own, bulk, "").run();
                new TransferCases(set, own, bulk / 16, "-small").run();
            }
            try (Arena confined = Arena.ofConfined()) {
                new TransferCases(set, confined, bulk, "-confined").run();
            }
            launch(set);
        }
        new InterpreterCases(yonder, launch -> medianNanos(launch)[0]).run((int) bulk);
    }

    private void idleMemory() throws IOException {
        double before = Figures.residentMebibytes(SELF);
        try (DpuSet all = DpuSet.allocate(yonder, 2560, PROFILE)) {
            all.load(new Churn());
            double after = Figures.residentMebibytes(SELF);
            new CaseResult("idle-2560-dpus", "MiB", after, before, "the process before it allocated").print();
        }
    }

    /** Alternates them, so that the machine's noise falls on both, after rounds that touch the pages and warm the code. */
    double[] medianNanos(Runnable... variants) {
        double[][] nanos = new double[variants.length][rounds];
        long warmAtNs = System.nanoTime() + warmUpNs;
        do {
            Stream.of(variants).forEach(Runnable::run);
        } while (System.nanoTime() - warmAtNs < 0);
        for (int round = 0; round < rounds; round++) {
            for (int variant = 0; variant < variants.length; variant++) {
                long startNs = System.nanoTime();
                variants[variant].run();
                nanos[variant][round] = (double) (System.nanoTime() - startNs);
            }
        }
        return Stream.of(nanos).mapToDouble(Figures::median).toArray();
    }

    private void launch(DpuSet set) throws IOException {
        set.copyTo("steps", 0, MemorySegment.ofArray(new long[] {steps}));
        AtomicLong expected = new AtomicLong();
        double[] nanos = medianNanos(
                set::launch,
                () -> expected.set(IntStream.range(0, DPUS * Churn.TASKLETS)
                        .parallel()
                        .mapToLong(tasklet -> churn(tasklet % Churn.TASKLETS + 1L, steps))
                        .sum()));
        double work = 1000.0 * DPUS * Churn.TASKLETS * steps;
        new CaseResult("launch", "steps/us", work / nanos[0], work / nanos[1], "a parallel stream").print();

        long startCpuNs = Figures.cpuNanos(SELF);
        long startNs = System.nanoTime();
        IntStream.range(0, rounds).forEach(_ -> set.launch());
        double busy = (Figures.cpuNanos(SELF) - startCpuNs) / (double) (System.nanoTime() - startNs);
        new CaseResult("launch-busy", "cores", busy, Runtime.getRuntime().availableProcessors(), "the machine").print();

        long[] result = new long[1];
        long sum = 0;
        for (Dpu dpu : set.dpus()) {
            dpu.copyFrom("result", 0, MemorySegment.ofArray(result));
            sum += result[0];
        }
        check(sum == expected.get(), "a launch");
    }

    /** Moves a share to or from each DPU, alternating with a peer that copies the same pieces on one thread. */
    private final class TransferCases {
        private static final int SCATTER_BLOCKS = 16;

        private final DpuSet set;
        private final long share;
        private final String suffix;
        private final MemorySegment source;
        private final MemorySegment back;
        /** What the peer has for MRAM. */
        private final MemorySegment peer;

        TransferCases(DpuSet set, Arena arena, long share, String suffix) {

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
                            MemorySegment.copy(
                                    backwards.get(dpu.index()).get(i), 0, shareOf(peer, dpu), i * block, block);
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
            check(back.mismatch(peer) < 0, what);
        }

        private void compare(String name, Runnable transfer, Consumer<Dpu> copyOneShare) {
            double[] nanos = medianNanos(transfer, () -> set.dpus().forEach(copyOneShare));
            double bytes = (double) peer.byteSize();
            new CaseResult(name + suffix, "GB/s", bytes / nanos[0], bytes / nanos[1], "MemorySegment.copy").print();
        }
    }
}
