package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import java.io.IOException;
import java.util.List;

/** How the times hold with a target that computes, and with a second thread. */
final class LoadParts {
    private static final double MOST_ROUND_TRIPS = 1.5;
    private static final double LEAST_SCALING = 0.8;

    private LoadParts() {}

    static Table busyTarget(Jobs jobs, Timing timing) throws IOException, InterruptedException {
        Table table = new Table("busy", "Over TCP to a target that computes and never calls Yonder");
        for (RmaCase timed : List.of(RmaCase.PUT, RmaCase.FETCH_ADD)) {
            Side own = jobs.yonder(Route.TCP, timed.workload(), Mode.TARGET_COMPUTES);
            Side raw = jobs.floor(timed.workload(), Mode.BARE_BLOCKING);
            Comparison.time(timing, List.of(own, raw));
            Comparison.sample(timing, List.of(own, raw));
            Comparison.finish(List.of(own, raw));
            double ratio = own.median() / raw.median();
            table.newRow()
                    .put("case", "Case", timed)
                    .put("medianNs", "Yonder", Cell.time(own.median()))
                    .put("roundTripNs", "Raw blocking round trip", Cell.time(raw.median()))
                    .putRatio(Cell.number(ratio), MOST_ROUND_TRIPS, ratio <= MOST_ROUND_TRIPS)
                    .put("meanNs", "Mean", Cell.time(own.mean()))
                    .put("p99Ns", "p99", Cell.time(own.p99()))
                    .put("roundTripP99Ns", "Raw p99", Cell.time(raw.p99()));
        }
        return table;
    }

    static Table threads(Jobs jobs, Timing timing) throws IOException, InterruptedException {
        Table table = new Table("threads", "Puts on shm from one thread and from two");
        for (int bytes : List.of(Long.BYTES, 64 << 10)) {
            Workload single = Workload.of(Kind.PUT, bytes);
            Side one = jobs.yonder(Route.SHM, single);
            Side two = jobs.yonder(Route.SHM, single.withThreads(2));
            Side bareOne = jobs.floor(single, Mode.BARE_MEMORY);
            Side bareTwo = jobs.floor(single.withThreads(2), Mode.BARE_MEMORY);
            Comparison.run(timing, List.of(one, two, bareOne, bareTwo));
            double speedUp = one.median() / two.median();
            double bareSpeedUp = bareOne.median() / bareTwo.median();
            table.newRow()
                    .put("bytes", "Size", Cell.size(bytes))
                    .put("oneThreadNs", "One thread", Cell.time(one.median()))
                    .put("twoThreadsNs", "Two threads", Cell.time(two.median()))
                    .put("speedUp", "Speed-up", Cell.number(speedUp))
                    .put("bareSpeedUp", "A bare copy's", Cell.number(bareSpeedUp))
                    .put("ratio", "Ratio", Cell.number(speedUp / bareSpeedUp))
                    .putTarget("At least", LEAST_SCALING, speedUp / bareSpeedUp >= LEAST_SCALING);
        }
        return table;
    }
}
