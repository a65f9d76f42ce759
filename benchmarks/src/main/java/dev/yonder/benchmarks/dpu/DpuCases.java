package dev.yonder.benchmarks.dpu;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Yonder;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The rank that {@link DpuBench} starts. It prints a row for each case, with tabs between the cells. */
public final class DpuCases {
    private static final String PROFILE = "backend=soft,sgXferEnable=true";
    private static final int DPUS = 64;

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
            long end = churn(tasklet.id(), tasklet.memory(steps).get(JAVA_LONG, 0));
            MemorySegment sum = tasklet.memory(result);
            sum.set(JAVA_LONG, 0, (tasklet.id() == 0 ? 0 : sum.get(JAVA_LONG, 0)) + end);
        }

        static long churn(int tasklet, long steps) {
            long state = tasklet + 1L;
            for (long step = 0; step < steps; step++) {
                state ^= state << 13;
                state ^= state >>> 7;
                state ^= state << 17;
            }
            return state;
        }
    }

    public static void main(String[] args) throws IOException {
        boolean quick = Boolean.parseBoolean(args[0]);
        try (Yonder yonder = Yonder.join()) {
            DpuCases cases = new DpuCases(yonder, quick);
            cases.idleMemory();
            try (DpuSet set = DpuSet.allocate(yonder, DPUS, PROFILE)) {
                set.load(new Churn());
                long bulk = quick ? 64 << 10 : 4 << 20;
                try (Arena own = yonder.newArena()) {
                    new TransferCases(cases, set, own, bulk, "").run();
                    new TransferCases(cases, set, own, bulk / 16, "-small").run();
                }
                try (Arena confined = Arena.ofConfined()) {
                    new TransferCases(cases, set, confined, bulk, "-confined").run();
                }
                cases.launch(set);
            }
        }
    }

    static void print(String name, String unit, double own, double peer, String peerIs) {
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

    /** Takes turns, so that the machine's noise falls on both, after rounds that touch the pages and warm the code. */
    double[] medianNanos(Runnable... rivals) {
        long[][] nanos = new long[rivals.length][rounds];
        long warmAtNs = System.nanoTime() + warmUpNs;
        do {
            Stream.of(rivals).forEach(Runnable::run);
        } while (System.nanoTime() - warmAtNs < 0);
        for (int round = 0; round < rounds; round++) {
            for (int rival = 0; rival < rivals.length; rival++) {
                long startNs = System.nanoTime();
                rivals[rival].run();
                nanos[rival][round] = System.nanoTime() - startNs;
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

    static void check(boolean right, String what) {
        if (!right) {
            throw new IllegalStateException(what + " gave wrong data");
        }
    }
}
