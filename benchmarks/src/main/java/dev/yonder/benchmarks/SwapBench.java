package dev.yonder.benchmarks;

import dev.yonder.benchmarks.SwapPlan.Kind;
import dev.yonder.benchmarks.SwapPlan.Swap;
import dev.yonder.benchmarks.SwapProgram.Action;
import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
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
    private static final int RANKS = 4;
    private static final int MAX_SWAPS = 100_000;
    /** A rank that is silent for so long is waiting for an operation that was lost. */
    private static final long ANSWER_LIMIT_SECONDS = 120;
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
        Usage.requireBetween("--swaps", swaps, 1, MAX_SWAPS);
        // Each stop of shm would be logged as a fall back.
        Launch launch =
                Launch.of(SwapProgram.class).arguments(List.of("" + seed)).set(LaunchSettings.LOG_LEVEL, "error");
        try (Ranks ranks = Ranks.launch("a rank", launch, RANKS)) {
            JobControl control = ranks.job().control();
            SwapReport report = new SwapReport(swaps, seed, warmUp(ranks, control));
            ask(ranks, Action.CENSUS);
            long movesBefore = routeMoves(control);
            swapAll(ranks, control, report);
            long moves = routeMoves(control) - movesBefore;
            List<List<String>> leaks = ask(ranks, Action.LEAKS).stream()
                    .map(answer -> List.of(answer.split("\t", -1)))
                    .toList();
            long operations = LongStream.of(askNumbers(ranks, Action.FINISH)).sum();
            ranks.hangUp();
            if (ranks.job().waitFor() != 0) {
                throw new IOException("a rank failed with status " + ranks.job().waitFor() + " while it closed");
            }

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
    private static long warmUp(Ranks ranks, JobControl control) throws IOException, InterruptedException {
        control.stop(SwapPlan.SHM);
        long roundTripNanos = askNumbers(ranks, Action.ROUND_TRIP)[0];
        ask(ranks, Action.LOAD, PACED_REST.toNanos());
        control.update(SwapPlan.TCP);
        control.start(SwapPlan.SHM);
        control.update(SwapPlan.SHM);
        ask(ranks, Action.PROBES, 0, System.nanoTime());
        return roundTripNanos;
    }

    /** The first half runs under full load and the second under paced load. */
    private void swapAll(Ranks ranks, JobControl control, SwapReport report) throws IOException, InterruptedException {
        List<Swap> plan = SwapPlan.of(swaps, seed, RANKS);
        for (int i = 0; i < swaps; i++) {
            boolean paced = i >= swaps / 2;
            if (i == 0 || i == swaps / 2) {
                ask(ranks, Action.LOAD, paced ? PACED_REST.toNanos() : 0);
            }
            try {
                measure(plan.get(i), paced, ranks, control, report);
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
    private static void measure(Swap swap, boolean paced, Ranks ranks, JobControl control, SwapReport report)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        JobControl chosen = swap.rank().isPresent() ? control.rank(swap.rank().getAsInt()) : control;
        for (String action : swap.actions()) {
            chosen.change(CtlRequest.decode(List.of(action, swap.bundle())).action(), List.of(swap.bundle()));
        }
        long nanos = System.nanoTime() - start;
        report.addPeriod(paced, swap.kind().name(), askNumbers(ranks, Action.PROBES, start, start + nanos));
        if (swap.kind() == Kind.MAKE_BEFORE_BREAK) {
            start = System.nanoTime();
            Thread.sleep(Duration.ofNanos(nanos));
            report.addPeriod(paced, "NO_SWAP", askNumbers(ranks, Action.PROBES, start, start + nanos));
        }
    }

    private static long routeMoves(JobControl control) throws IOException {
        return control.routes().orThrow().values().stream()
                .flatMap(List::stream)
                .mapToLong(RouteState::swaps)
                .sum();
    }

    private static List<String> ask(Ranks ranks, Object... words) throws IOException, InterruptedException {
        FutureTask<List<String>> answers = new FutureTask<>(() -> ranks.ask(words));
        Thread.startVirtualThread(answers);
        try {
            return answers.get(ANSWER_LIMIT_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException e) {
            throw new IOException("a rank's operations have been stuck for " + ANSWER_LIMIT_SECONDS + " s", e);
        } catch (ExecutionException e) {
            throw new IOException("a rank failed with status " + ranks.job().waitFor(), e);
        }
    }

    private static long[] askNumbers(Ranks ranks, Object... words) throws IOException, InterruptedException {
        return ask(ranks, words).stream().flatMapToLong(Ranks::numbers).toArray();
    }
}
