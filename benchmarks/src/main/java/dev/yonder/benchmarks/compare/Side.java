package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** One job's workload in a {@link Race}, and its figures. Times are nanoseconds for one operation. */
final class Side {
    /** The clock is read once for a batch this long, which keeps it under a part in 400. */
    private static final long BATCH_NANOS = 100_000;

    private static final long MOST_BATCH_STEPS = 4096;
    private static final int QUIET_ROUNDS = 3;
    private static final int MOST_ROUNDS_OF_REST = 40;
    private static final int WATCHES = 3;
    private static final int MOST_TRIES = 3;
    /** A collective turn is at most this many times the steps of the last, whose time may have been a fluke. */
    private static final int MOST_GROWTH = 30;

    final Workload workload;

    private final Ranks ranks;
    private final Mode mode;
    private final String transport;
    private final List<Turn> rounds = new ArrayList<>();
    private final Histogram samples = new Histogram(3);
    private long batch = 1;
    /** The last turn, which sizes the next one of a collective workload. */
    private Turn last = new Turn(1, Long.MAX_VALUE, 0, 0);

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
    private record Turn(long steps, long nanos, long extra, long offCore) {}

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
        ranks.ask("open", id, workload.kind(), workload.bytes(), workload.slots(), workload.threads(), mode);
    }

    /**
     * Sizes the batches, and gives a JVM the pace's warm-up. For a kind of step that its job has warmed up before, at
     * another size, that ends once the JIT is all but idle.
     */
    void warmUp(Pace pace) throws IOException, InterruptedException {
        boolean isNew = ranks.markWarm(List.of(workload.kind(), workload.isLarge(), mode));
        long start = System.nanoTime();
        long compilerMillis = 0;
        int quiet = 0;
        do {
            Turn turn = sum(takeTurn("time", batch, pace.roundNanos()));
            boolean early = isNew && turn.extra > 0;
            boolean compiled = (turn.extra - compilerMillis) * 1_000_000 > pace.roundNanos() / 4;
            boolean unsized = turn.nanos < pace.roundNanos() / 2;
            quiet = early || compiled || unsized ? 0 : quiet + 1;
            compilerMillis = turn.extra;
            batch = Math.clamp(BATCH_NANOS * turn.steps / turn.nanos, 1, MOST_BATCH_STEPS);
        } while (quiet < QUIET_ROUNDS && System.nanoTime() - start < pace.warmUpNanos());
        rest(pace.roundNanos());
    }

    /** Open MPI's ranks poll on cores that they are bound to, so a stray process costs them more: they get another try. */
    void timeRound(long nanos) throws IOException, InterruptedException {
        Turn turn = run("time", nanos);
        for (int tries = 1; tries < MOST_TRIES && turn.offCore > turn.nanos / 10; tries++) {
            turn = run("time", nanos);
        }
        rounds.add(turn);
    }

    void sample(long stepsPerSample, long nanos) throws IOException, InterruptedException {
        operationsPerSample = stepsPerSample * workload.operationsPerStep();
        for (String answer : takeTurn("sample", stepsPerSample, nanos)) {
            numbers(answer).forEach(samples::recordValue);
        }
        rest(nanos);
    }

    /** Takes the median of a few turns, since a recompilation or a class that loads late allocates once. */
    Allocation watchAllocation(long nanos) throws IOException, InterruptedException {
        DoubleStream.Builder rates = DoubleStream.builder();
        for (int i = 0; i < WATCHES; i++) {
            rates.add((double) run("watch", nanos).extra);
        }
        double perSecond = Figures.median(rates.build());
        return new Allocation(perSecond * median() / 1e9, perSecond);
    }

    /** Has the ranks check their data. */
    void close() throws IOException {
        for (String used : ranks.ask("close", id)) {
            if (!used.equals(transport)) {
                throw new IOException(ranks + " used " + used + " in place of " + transport);
            }
        }
    }

    private Turn run(String order, long nanos) throws IOException, InterruptedException {
        Turn turn = sum(takeTurn(order, batch, nanos));
        rest(nanos);
        return turn;
    }

    private List<String> takeTurn(String order, long steps, long nanos) throws IOException {
        if (!workload.kind().isCollective()) {
            return ranks.ask(order, id, steps, 1, nanos);
        }
        double growth = Math.min(MOST_GROWTH, (double) nanos / last.nanos);
        return ranks.ask(order, id, steps, Math.max(1, Math.round(growth * last.steps / steps)), 0);
    }

    private Turn sum(List<String> answers) {
        Turn all = new Turn(0, 1, 0, 0);
        for (String answer : answers) {
            long[] own = numbers(answer).toArray();
            all = new Turn(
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

    private static LongStream numbers(String answer) {
        return Stream.of(answer.split(" ", -1)).filter(word -> !word.isEmpty()).mapToLong(Long::parseLong);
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
                rounds.stream().mapToLong(Turn::nanos).sum(),
                rounds.stream().mapToLong(Turn::steps).sum());
    }

    double p99() {
        return (double) samples.getValueAtPercentile(99) / operationsPerSample;
    }

    private double perOperation(long nanos, long steps) {
        return (double) nanos / (steps * workload.operationsPerStep());
    }
}
