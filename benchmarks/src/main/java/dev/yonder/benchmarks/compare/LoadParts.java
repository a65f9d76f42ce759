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

    static Table busyTarget(Jobs jobs, Pace pace) throws IOException, InterruptedException {
        Table table = new Table(
                "busy",
                "Over TCP to a target that computes and never calls Yonder",
                "case=Case",
                "medianNs=Yonder",
                "roundTripNs=Raw blocking round trip",
                "ratio=Ratio",
                "target=Target",
                "met=Result",
                "meanNs=Mean",
                "p99Ns=p99",
                "roundTripP99Ns=Raw p99");
        for (RmaCase timed : List.of(RmaCase.PUT, RmaCase.FETCH_ADD)) {
            Side own = jobs.yonder(Route.TCP, timed.workload(), Mode.TARGET_COMPUTES);
            Side raw = jobs.floor(timed.workload(), Mode.BARE_BLOCKING);
            Race race = Race.timed(pace, List.of(own, raw));
            race.sample(List.of(own, raw));
            race.finish();
            double ratio = own.median() / raw.median();
            table.add(
                    timed,
                    Cell.time(own.median()),
                    Cell.time(raw.median()),
                    Cell.number(ratio),
                    Cell.exact(MOST_ROUND_TRIPS),
                    Cell.verdict(ratio <= MOST_ROUND_TRIPS),
                    Cell.time(own.mean()),
                    Cell.time(own.p99()),
                    Cell.time(raw.p99()));
        }
        return table;
    }

    static Table threads(Jobs jobs, Pace pace) throws IOException, InterruptedException {
        Table table = new Table(
                "threads",
                "Puts on shm from one thread and from two",
                "bytes=Size",
                "oneThreadNs=One thread",
                "twoThreadsNs=Two threads",
                "speedUp=Speed-up",
                "bareSpeedUp=A bare copy's",
                "ratio=Ratio",
                "target=At least",
                "met=Result");
        for (int bytes : List.of(Long.BYTES, 64 << 10)) {
            Workload single = Workload.of(Kind.PUT, bytes);
            Side one = jobs.yonder(Route.SHM, single);
            Side two = jobs.yonder(Route.SHM, single.withThreads(2));
            Side bareOne = jobs.floor(single, Mode.BARE_MEMORY);
            Side bareTwo = jobs.floor(single.withThreads(2), Mode.BARE_MEMORY);
            Race.run(pace, List.of(one, two, bareOne, bareTwo));
            double speedUp = one.median() / two.median();
            double bareSpeedUp = bareOne.median() / bareTwo.median();
            table.add(
                    Cell.size(bytes),
                    Cell.time(one.median()),
                    Cell.time(two.median()),
                    Cell.number(speedUp),
                    Cell.number(bareSpeedUp),
                    Cell.number(speedUp / bareSpeedUp),
                    Cell.exact(LEAST_SCALING),
                    Cell.verdict(speedUp / bareSpeedUp >= LEAST_SCALING));
        }
        return table;
    }
}
