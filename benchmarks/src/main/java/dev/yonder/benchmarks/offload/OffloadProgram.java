package dev.yonder.benchmarks.offload;

import static dev.yonder.benchmarks.Work.check;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.benchmarks.CaseResult;
import dev.yonder.benchmarks.Figures;
import dev.yonder.benchmarks.Work;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Collectives;
import dev.yonder.offload.plugins.Loopback;
import dev.yonder.offload.plugins.Rdmo;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The two ranks of {@code bench offload}, each with a worker. Rank 0 prints a {@link CaseResult} for each case. */
public final class OffloadProgram {
    private static final int ROUNDS = 7;
    private static final int RECORD_BYTES = 64;

    private final Yonder yonder;
    private final Communicator world;
    private final Worker worker;
    private final Domain domain;
    private final boolean quick;
    private final boolean origin;

    /** One round on both ranks, which gives rank 0's time. */
    private interface Round {
        double time();
    }

    private OffloadProgram(Yonder yonder, Worker worker, Domain domain, boolean quick) {
        this.yonder = yonder;
        this.world = yonder.world();
        this.worker = worker;
        this.domain = domain;
        this.quick = quick;
        origin = world.rank() == 0;
    }

    public static void main(String[] arguments) {
        try (Yonder yonder = Yonder.join();
                OffloadService service = OffloadService.connect(yonder);
                Worker worker = service.newWorker()
                        .plugins("loopback", "rdmo", "collectives")
                        .start();
                Domain domain = Domain.create(yonder)) {
            new OffloadProgram(yonder, worker, domain, Boolean.parseBoolean(arguments[0])).run();
        }
    }

    private void run() {
        commands(quick ? 20 : worker.transport().equals("tcp") ? 5_000 : 50_000);
        int appends = quick ? 100 : 200_000;
        MemorySegment log = domain.setBufferCount(3).allocateBuffer(Long.BYTES + (long) appends * RECORD_BYTES);
        MemorySegment values = domain.allocateBuffer(quick ? 64 << 10 : 16 << 20);
        MemorySegment sums = domain.allocateBuffer(values.byteSize());
        domain.setWorkers(Map.of((long) world.rank(), worker))
                .setExchange(Exchange.over(world))
                .start();
        appends(log, appends, worker.transport().equals("tcp") && !quick ? appends / 40 : appends);
        overlap(values, sums);
        world.barrier();
    }

    /** Alternates the rounds, after as many to warm up, and returns each one's median. */
    private double[] medians(Round... rounds) {
        int count = quick ? 1 : ROUNDS;
        double[][] times = new double[rounds.length][count];
        for (int pass = quick ? 0 : -2 * count; pass < count; pass++) {
            for (int i = 0; i < rounds.length; i++) {
                world.barrier();
                times[i][Math.max(pass, 0)] = rounds[i].time();
            }
        }
        return Stream.of(times).mapToDouble(Figures::median).toArray();
    }

    private void report(String name, double ours, double peer) {
        if (origin) {
            new CaseResult(name, "", ours, peer, "").print();
        }
    }

    private static double nanosEach(int count, Runnable all) {
        long startNs = System.nanoTime();
        all.run();
        return (double) (System.nanoTime() - startNs) / count;
    }

    private void commands(int count) {
        Loopback loopback = Loopback.of(worker);
        MemorySegment nothing = MemorySegment.ofArray(new byte[0]);
        int other = 1 - world.rank();
        // Nobody maps such a window, so an atomic on it is a message and its reply.
        try (Window window = Window.over(world, yonder.newArena().allocate(Long.BYTES, Long.BYTES));
                Epoch _ = window.lockAll()) {
            double[] times = medians(
                    () -> nanosEach(count, () -> {
                        for (long i = 0; origin && i < count; i++) {
                            check(loopback.echoAsync(i).await() == i, "an echo");
                        }
                    }),
                    () -> nanosEach(count, () -> {
                        for (long i = 0; i < count; i++) {
                            if (origin) {
                                window.putAndNotify(nothing, other, 0, i);
                            }
                            check(window.awaitNotification(other).tag() == i, "a notification");
                            if (!origin) {
                                window.putAndNotify(nothing, other, 0, i);
                            }
                        }
                    }),
                    () -> nanosEach(count, () -> {
                        for (long i = 0, last = -1; origin && i < count; i++) {
                            long now = window.fetchAndAdd(other, 0, 1);
                            check(last < 0 || now == last + 1, "a counter");
                            last = now;
                        }
                    }));
            report("command", times[0], times[1]);
            report("command-atomic", times[0], times[2]);
        }
    }

    /** Rank 0 appends to rank 1's log. Both ways flush once, at the end of the round. */
    private void appends(MemorySegment log, int count, int peerCount) {
        Rdmo rdmo = Rdmo.at(domain, 1);
        long[] keys = origin
                ? new long[2]
                : new long[] {rdmo.expose(log.asSlice(0, Long.BYTES)), rdmo.expose(log.asSlice(Long.BYTES))};
        world.broadcast(MemorySegment.ofArray(keys), 1);
        Rdmo.Log place = new Rdmo.Log(keys[0], 0, keys[1]);
        MemorySegment records = yonder.newArena().allocate((long) count * RECORD_BYTES, Long.BYTES);
        LongStream.range(0, records.byteSize() / Long.BYTES).forEach(i -> records.setAtIndex(JAVA_LONG, i, i + 1));
        try (Window window = Window.allocate(world, log.byteSize());
                Epoch _ = window.lockAll()) {
            double[] times = medians(
                    () -> appendRound(log, records, count, record -> rdmo.append(place, record), rdmo::flush),
                    () -> appendRound(
                            window.memory(),
                            records,
                            peerCount,
                            record -> window.put(record, 1, Long.BYTES + window.fetchAndAdd(1, 0, RECORD_BYTES)),
                            () -> window.flush(1)));
            report("append", times[0], times[1]);
        }
    }

    private double appendRound(
            MemorySegment log, MemorySegment records, int count, Consumer<MemorySegment> append, Runnable flush) {
        double time = !origin
                ? 0
                : nanosEach(count, () -> {
                    for (long i = 0; i < count; i++) {
                        append.accept(records.asSlice(i * RECORD_BYTES, RECORD_BYTES));
                    }
                    flush.run();
                });
        world.barrier();
        if (!origin) {
            long used = (long) count * RECORD_BYTES;
            check(
                    log.get(JAVA_LONG, 0) == used
                            && log.asSlice(Long.BYTES, used).mismatch(records.asSlice(0, used)) < 0,
                    "the log");
            log.fill((byte) 0);
        }
        return time;
    }

    /** The hosts' work is made to last twice as long as the allreduce alone. */
    private void overlap(MemorySegment values, MemorySegment sums) {
        Collectives collectives = Collectives.of(domain);
        long elements = values.byteSize() / Double.BYTES;
        LongStream.range(0, elements).forEach(i -> values.setAtIndex(JAVA_DOUBLE, i, (double) i + world.rank()));
        Function<Runnable, Round> during = work -> () -> {
            sums.fill((byte) 0);
            world.barrier();
            double time = nanosEach(1, () -> {
                Request<Void> sum = collectives.allreduceAsync(values, sums, DataType.FLOAT64, ReduceOp.SUM);
                work.run();
                sum.await();
            });
            world.barrier();
            check(
                    LongStream.range(0, elements).allMatch(i -> sums.getAtIndex(JAVA_DOUBLE, i) == 2.0 * i + 1),
                    "the sums");
            return time;
        };
        Round alone = during.apply(() -> {});
        int trialSteps = quick ? 1_000 : 5_000_000;
        double[] first = medians(alone, () -> nanosEach(trialSteps, () -> compute(trialSteps)));
        long workNs = world.allreduce((long) (2 * first[0]), ReduceOp.MAX);
        long steps = world.allreduce((long) (workNs / first[1]), ReduceOp.MAX);
        Runnable waiting = () -> sleep(workNs);
        Runnable computing = () -> compute(steps);
        double[] times = medians(
                alone,
                during.apply(waiting),
                () -> nanosEach(1, waiting),
                during.apply(computing),
                () -> nanosEach(1, computing));
        report("hidden-waiting", (times[1] - times[2]) / 1e6, times[0] / 1e6);
        report("hidden-computing", (times[3] - times[4]) / 1e6, times[0] / 1e6);
    }

    private static void sleep(long nanos) {
        for (long endNs = System.nanoTime() + nanos; endNs - System.nanoTime() > 0; ) {
            LockSupport.parkNanos(endNs - System.nanoTime());
        }
    }

    private static void compute(long steps) {
        check(Work.churn(1, steps) != 0, "the hosts' work");
    }
}
