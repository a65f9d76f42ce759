package dev.yonder.launcher.bench.dpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Yonder;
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
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The rank that {@link DpuBench} starts. It prints a row for each case, with tabs between the cells. */
public final class DpuCases {
    private static final String PROFILE = "backend=soft,sgXferEnable=true";
    private static final int DPUS = 64;

    private final Yonder yonder;
    private final int rounds;
    private final long share;
    private final long steps;

    private DpuCases(Yonder yonder, boolean quick) {
        this.yonder = yonder;
        rounds = quick ? 3 : 15;
        share = quick ? 64 << 10 : 4 << 20;
        steps = quick ? 1000 : 200_000;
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
            long end = churn(tasklet.id(), tasklet.memory(steps).get(JAVA_LONG, 0));
            MemorySegment sum = tasklet.memory(result);
            sum.set(JAVA_LONG, 0, (tasklet.id() == 0 ? 0 : sum.get(JAVA_LONG, 0)) + end);
        }

        static long churn(int tasklet, long steps) {
            long state = tasklet + 1;
            for (long step = 0; step < steps; step++) {
                state ^= state << 13;
                state ^= state >>> 7;
                state ^= state << 17;
            }
            return state;
        }
    }

    public static void main(String[] args) throws IOException {
        try (Yonder yonder = Yonder.join()) {
            DpuCases cases = new DpuCases(yonder, Boolean.parseBoolean(args[0]));
            cases.idleMemory();
            try (DpuSet set = DpuSet.allocate(yonder, DPUS, PROFILE)) {
                set.load(new Churn());
                try (Arena own = yonder.newArena()) {
                    cases.transfers(set, own, "");
                }
                try (Arena confined = Arena.ofConfined()) {
                    cases.transfers(set, confined, "-confined");
                }
                cases.launch(set);
            }
        }
    }

    private static void print(String name, String unit, double own, double peer, String peerIs) {
        System.out.println(String.join("\t", name, unit, "" + own, "" + peer, peerIs));
    }

    private void idleMemory() throws IOException {
        double before = residentMebibytes();
        try (DpuSet all = DpuSet.allocate(yonder, 2560, PROFILE)) {
            all.load(new Churn());
            print("idle-2560-dpus", "MiB", residentMebibytes(), before, "the process before it allocated");
        }
    }

    private static double residentMebibytes() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS:"))
                .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024.0)
                .sum();
    }

    private void transfers(DpuSet set, Arena arena, String suffix) {
        MemorySegment source = arena.allocate(DPUS * share, 4096);
        MemorySegment back = arena.allocate(DPUS * share, 4096);
        MemorySegment peer = arena.allocate(DPUS * share, 4096);
        SplittableRandom random = new SplittableRandom(suffix.length());
        for (long at = 0; at < source.byteSize(); at += Long.BYTES) {
            source.set(JAVA_LONG, at, random.nextLong());
        }
        Runnable fetch = () -> push(set, Direction.FROM_DPU, back);
        compare(
                "to-dpu" + suffix,
                () -> push(set, Direction.TO_DPU, source),
                dpu -> shareOf(peer, dpu).copyFrom(shareOf(source, dpu)));
        compare("from-dpu" + suffix, fetch, dpu -> shareOf(source, dpu).copyFrom(shareOf(peer, dpu)));
        check(back.mismatch(source) < 0, "a push");

        MemorySegment first = shareOf(source, 0);
        compare(
                "broadcast" + suffix,
                () -> set.broadcast(DpuSymbol.MRAM_HEAP, 0, first),
                dpu -> shareOf(peer, dpu).copyFrom(first));
        fetch.run();
        check(back.mismatch(peer) < 0, "a broadcast");

        Function<Dpu, List<MemorySegment>> blocks = dpu -> shareOf(source, dpu.index())
                .elements(MemoryLayout.sequenceLayout(share / 16, JAVA_BYTE))
                .toList();
        compare(
                "scatter" + suffix,
                () -> set.scatterGather(Direction.TO_DPU, DpuSymbol.MRAM_HEAP, 0, share, blocks),
                dpu -> shareOf(peer, dpu).copyFrom(shareOf(source, dpu)));
        fetch.run();
        check(back.mismatch(source) < 0, "a scatter");
    }

    private MemorySegment shareOf(MemorySegment all, int dpu) {
        return all.asSlice(dpu * share, share);
    }

    private void push(DpuSet set, Direction direction, MemorySegment all) {
        set.dpus().forEach(dpu -> dpu.prepare(shareOf(all, dpu.index())));
        set.push(direction, DpuSymbol.MRAM_HEAP, 0, share);
    }

    private void compare(String name, Runnable transfer, IntConsumer copyOneShare) {
        double[] nanos = medianNanos(transfer, () -> IntStream.range(0, DPUS).forEach(copyOneShare));
        print(name, "GB/s", DPUS * share / nanos[0], DPUS * share / nanos[1], "MemorySegment.copy");
    }

    /** Takes turns, so that the machine's noise falls on both, after two rounds that touch the pages and warm the code. */
    private double[] medianNanos(Runnable... rivals) {
        long[][] nanos = new long[rivals.length][rounds];
        for (int round = -2; round < rounds; round++) {
            for (int rival = 0; rival < rivals.length; rival++) {
                long startNs = System.nanoTime();
                rivals[rival].run();
                nanos[rival][Math.max(round, 0)] = System.nanoTime() - startNs;
            }
        }
        return Stream.of(nanos)
                .mapToDouble(times -> LongStream.of(times).sorted().toArray()[rounds / 2])
                .toArray();
    }

    private void launch(DpuSet set) {
        set.copyTo("steps", 0, MemorySegment.ofArray(new long[] {steps}));
        AtomicLong expected = new AtomicLong();
        double[] nanos = medianNanos(
                set::launch,
                () -> expected.set(IntStream.range(0, DPUS * Churn.TASKLETS)
                        .parallel()
                        .mapToLong(tasklet -> Churn.churn(tasklet % Churn.TASKLETS, steps))
                        .sum()));
        double work = 1000.0 * DPUS * Churn.TASKLETS * steps;
        print("launch", "steps/us", work / nanos[0], work / nanos[1], "a parallel stream");

        long startCpuNs = cpuNanos();
        long startNs = System.nanoTime();
        IntStream.range(0, rounds).forEach(_ -> set.launch());
        double busy = (cpuNanos() - startCpuNs) / (double) (System.nanoTime() - startNs);
        print("launch-busy", "cores", busy, Runtime.getRuntime().availableProcessors(), "the machine");

        long[] result = new long[1];
        long sum = 0;
        for (Dpu dpu : set.dpus()) {
            dpu.copyFrom("result", 0, MemorySegment.ofArray(result));
            sum += result[0];
        }
        check(sum == expected.get(), "a launch");
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private static void check(boolean right, String what) {
        if (!right) {
            throw new IllegalStateException(what + " gave wrong data");
        }
    }
}
