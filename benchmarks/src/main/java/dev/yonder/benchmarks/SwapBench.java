package dev.yonder.benchmarks;

import dev.yonder.benchmarks.SwapPlan.Kind;
import dev.yonder.benchmarks.SwapPlan.Swap;
import dev.yonder.benchmarks.SwapProgram.Order;
import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.job.JobControl;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "swap",
        description = {
            "Stop, start and update the transports of 4 ranks under checked puts, accumulates, atomics and locks, and"
                    + " report the pause that operations see.",
            "Fails if an operation is lost, repeated or reordered, or if class loaders, threads, descriptors or"
                    + " mappings are left over."
        },
        footer = "%nExample:%n  yonder bench swap --swaps 100 --seed 7")
final class SwapBench implements Callable<Integer> {
    private static final int MAX_SWAPS = 100_000;
    /** The rest between bursts that leaves the cores mostly free, so that a pause is not just a wait for one. */
    private static final Duration PACED_REST = Duration.ofMillis(10);

    @Option(names = "--swaps", paramLabel = "N", description = "How many swaps; 1000 by default.")
    int swaps = 1000;

    @Option(names = "--seed", paramLabel = "S", description = "Chooses the swaps and the data; 1 by default.")
    long seed = 1;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (swaps < 1 || swaps > MAX_SWAPS) {
            throw new IllegalArgumentException("--swaps is " + swaps + ", but must be from 1 to " + MAX_SWAPS);
        }
        try (LoadedJob job = new LoadedJob(seed)) {
            JobControl control = job.awaitReady();
            SwapReport report = new SwapReport(swaps, seed, warmUp(job, control));
            job.ask(Order.CENSUS);
            long movesBefore = routeMoves(control);
            swapAll(job, control, report);
            long moves = routeMoves(control) - movesBefore;
            List<List<String>> leaks = job.ask(Order.LEAKS);
            long operations = LongStream.of(job.askNumbers(Order.FINISH)).sum();
            job.awaitSuccess();

            leaks.forEach(answer -> report.addCensus(answer.subList(1, answer.size())));
            report.print(operations, moves, json);
            for (List<String> answer : leaks) {
                if (!answer.getFirst().isEmpty()) {
                    throw new IOException("the swaps leaked: on one rank, " + answer.getFirst());
                }
            }
            return ExitCode.OK;
        }
    }

    /**
     * Starts the load, and swaps each transport once, so that what a JVM makes only on first use is in the starting
     * counts. Returns the nanoseconds of a TCP round trip.
     */
    private static long warmUp(LoadedJob job, JobControl control) throws IOException, InterruptedException {
        control.stop(SwapPlan.SHM);
        long roundTripNanos = job.askNumbers(Order.ROUND_TRIP)[0];
        job.ask(Order.LOAD, PACED_REST.toNanos());
        control.update(SwapPlan.TCP);
        control.start(SwapPlan.SHM);
        control.update(SwapPlan.SHM);
        job.ask(Order.PROBES, 0, System.nanoTime());
        return roundTripNanos;
    }

    /** The first half runs under full load and the second under paced load. */
    private void swapAll(LoadedJob job, JobControl control, SwapReport report)
            throws IOException, InterruptedException {
        List<Swap> plan = SwapPlan.of(swaps, seed, LoadedJob.RANKS);
        for (int i = 0; i < swaps; i++) {
            boolean paced = i >= swaps / 2;
            if (i == 0 || i == swaps / 2) {
                job.ask(Order.LOAD, paced ? PACED_REST.toNanos() : 0);
            }
            try {
                measure(plan.get(i), paced, job, control, report);
            } catch (IOException e) {
                throw new IOException(
                        "swap %d of seed %d (%s): %s".formatted(i + 1, seed, plan.get(i), e.getMessage()), e);
            }
            if ((i + 1) % 100 == 0) {
                System.err.println((i + 1) + " of " + swaps + " swaps");
            }
        }
    }

    /** A make-before-break swap is followed by a period as long with no swap, which shows what the machine adds. */
    private static void measure(Swap swap, boolean paced, LoadedJob job, JobControl control, SwapReport report)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        LoadedJob.apply(swap, control);
        long nanos = System.nanoTime() - start;
        report.addPeriod(paced, swap.kind(), job.askNumbers(Order.PROBES, start, start + nanos));
        if (swap.kind() == Kind.MAKE_BEFORE_BREAK) {
            start = System.nanoTime();
            Thread.sleep(Duration.ofNanos(nanos));
            report.addQuietPeriod(paced, job.askNumbers(Order.PROBES, start, start + nanos));
        }
    }

    private static long routeMoves(JobControl control) throws IOException {
        return control.routes().orThrow().values().stream()
                .flatMap(List::stream)
                .mapToLong(RouteState::swaps)
                .sum();
    }
}
