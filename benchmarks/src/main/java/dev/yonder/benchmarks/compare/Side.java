package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** One job's workload in a {@link Comparison}, and its figures. Times are nanoseconds for one operation. */
final class Side {
    /** The clock is read once for a batch this long, which keeps it under a part in 400. */
    private static final long BATCH_NANOS = 100_000;

    private static final long MOST_BATCH_STEPS = 4096;
    private static final int QUIET_ROUNDS = 3;
    private static final int MOST_ROUNDS_OF_REST = 40;
    private static final int WATCHES = 3;
    private static final int MOST_TRIES = 3;
    /** A collective round is at most this many times the steps of the last, whose time may have been an outlier. */
    private static final int MOST_GROWTH = 30;

    final Workload workload;

    private final Ranks ranks;
    private final Mode mode;
    private final String transport;
    private final List<Round> rounds = new ArrayList<>();
    private final Histogram samples = new Histogram(3);
    private long batch = 1;
    /** The last round, which sizes the next one of a collective workload. */
    private Round last = new Round(1, Long.MAX_VALUE, 0, 0);

    private long operationsPerSample = 1;
    private int id;

    /**
     * What the ranks answered.
     *
     * @param steps the most that one took
     * @param nanos the longest of their times
     * @param extra the sum of their JITs' milliseconds, or of the bytes a second that they allocated
     * @param offCore the longest that one of Open MPI's was kept off its core
     */
    private record Round(long steps, long nanos, long extra, long offCore) {}

    /** What the heaps of all ranks allocated. */
    record Allocation(double perOperation, double perSecond) {}

    /** Takes the transport that the ranks must report; empty for those that are not Yonder's. */
    Side(Ranks ranks, Workload workload, Mode mode, String transport) {
        this.ranks = ranks;
        this.workload = workload;
        this.mode = mode;
        this.transport = transport;
    }

    /** Takes a number that no other open side of the same job has. */
    void open(int number) throws IOException {
        id = number;
        ranks.ask("open", id, workload.encode(), mode);
    }

    /**
     * Sizes the batches, and gives a JVM the timing's warm-up. For a kind of step that its job has warmed up before, at
     * another size, that ends once the JIT is all but idle.
     */
    void warmUp(Timing timing) throws IOException, InterruptedException {
        boolean isNew = ranks.markWarm(List.of(workload.kind(), workload.isLarge(), mode));
        long start = System.nanoTime();
        long compilerMillis = 0;
        int quiet = 0;
        do {
            Round round = sum(runRound("time", batch, timing.roundNanos()));
            boolean early = isNew && round.extra > 0;
            boolean compiled = (round.extra - compilerMillis) * 1_000_000 > timing.roundNanos() / 4;
            boolean unsized = round.nanos < timing.roundNanos() / 2;
            quiet = early || compiled || unsized ? 0 : quiet + 1;
            compilerMillis = round.extra;
            batch = Math.clamp(BATCH_NANOS * round.steps / round.nanos, 1, MOST_BATCH_STEPS);
        } while (quiet < QUIET_ROUNDS && System.nanoTime() - start < timing.warmUpNanos());
        rest(timing.roundNanos());
    }

    /** Open MPI's ranks poll on cores that they are bound to, so a stray process costs them more: they get another try. */
    void timeRound(long nanos) throws IOException, InterruptedException {
        Round round = run("time", nanos);
        for (int tries = 1; tries < MOST_TRIES && round.offCore > round.nanos / 10; tries++) {
            round = run("time", nanos);
        }
        rounds.add(round);
    }

    void sample(long stepsPerSample, long nanos) throws IOException, InterruptedException {
        operationsPerSample = stepsPerSample * workload.operationsPerStep();
        for (String answer : runRound("sample", stepsPerSample, nanos)) {
            Ranks.numbers(answer).forEach(samples::recordValue);
        }
        rest(nanos);
    }

    /** Takes the median of a few rounds, since a recompilation or a class that loads late allocates once. */
    Allocation watchAllocation(long nanos) throws IOException, InterruptedException {
        DoubleStream.Builder rates = DoubleStream.builder();
        for (int i = 0; i < WATCHES; i++) {
            rates.add((double) run("watch", nanos).extra);
        }
        double perSecond = Figures.median(rates.build());
        return new Allocation(perSecond * median() / 1e9, perSecond);
    }

    /** Has the ranks check their data. One that does not know its transport names none. */
    void close() throws IOException {
        String used = ranks.ask("close", id).stream()
                .filter(answer -> !answer.isEmpty())
                .distinct()
                .collect(Collectors.joining(" and "));
        if (!used.equals(transport)) {
            throw new IOException(ranks + " used " + used + " in place of " + transport);
        }
    }

    private Round run(String command, long nanos) throws IOException, InterruptedException {
        Round round = sum(runRound(command, batch, nanos));
        rest(nanos);
        return round;
    }

    private List<String> runRound(String command, long steps, long nanos) throws IOException {
        if (!workload.kind().isCollective()) {
            return ranks.ask(command, id, steps, 1, nanos);
        }
        double growth = Math.min(MOST_GROWTH, (double) nanos / last.nanos);
        return ranks.ask(command, id, steps, Math.max(1, Math.round(growth * last.steps / steps)), 0);
    }

    private Round sum(List<String> answers) {
        Round all = new Round(0, 1, 0, 0);
        for (String answer : answers) {
            long[] own = Ranks.numbers(answer).toArray();
            all = new Round(
                    Math.max(all.steps, own[0]),
                    Math.max(all.nanos, own[1]),
                    all.extra + own[2],
                    Math.max(all.offCore, own.length > 3 ? own[3] : 0));
        }
        last = all;
        return all;
    }

    private void rest(long roundNanos) throws InterruptedException {
        ranks.awaitRest(MOST_ROUNDS_OF_REST * roundNanos);
    }

    double median() {
        return Figures.median(IntStream.range(0, rounds.size()).mapToDouble(this::timeOf));
    }

    /** Returns the median of the rounds' own ratios, which holds even when the machine flips between two speeds. */
    double pairedRatioTo(Side other) {
        return Figures.median(IntStream.range(0, rounds.size()).mapToDouble(i -> timeOf(i) / other.timeOf(i)));
    }

    private double timeOf(int round) {
        return perOperation(rounds.get(round).nanos, rounds.get(round).steps);
    }

    double mean() {
        return perOperation(
                rounds.stream().mapToLong(Round::nanos).sum(),
                rounds.stream().mapToLong(Round::steps).sum());
    }

    double p99() {
        return (double) samples.getValueAtPercentile(99) / operationsPerSample;
    }

    private double perOperation(long nanos, long steps) {
        return (double) nanos / (steps * workload.operationsPerStep());
    }
}
