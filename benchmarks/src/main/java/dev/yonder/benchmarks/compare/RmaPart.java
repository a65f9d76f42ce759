package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Seven operations in detail: each on each route, beside its floor and Open MPI; and what the traffic allocates. */
final class RmaPart {
    private static final int WATCHED_ROUNDS = 3;
    /** Housekeeping allocates a little at any rate of traffic, so "nothing" is less than both of these. */
    private static final double MOST_BYTES_PER_OPERATION = 1;

    private static final double MOST_BYTES_PER_SECOND = 16_000;

    private final Table times = new Table("rma", "Time for one operation");
    private final Table allocation = new Table("allocation", "Bytes that both ranks allocate in steady traffic");
    private final StringJoiner lost = new StringJoiner("; ", "", ".").setEmptyValue("none.");
    private final StringJoiner lostTails = new StringJoiner("; ", "", ".").setEmptyValue("none.");
    private final Jobs jobs;
    private final Timing timing;

    private RmaPart(Jobs jobs, Timing timing) {
        this.jobs = jobs;
        this.timing = timing;
    }

    static void run(Jobs jobs, Choices choices, Report report) throws IOException, InterruptedException {
        RmaPart part = new RmaPart(jobs, choices.timing().scaled(2));
        List<List<Route>> groups = byTransport(choices.routes());
        for (RmaCase timed : choices.cases()) {
            System.err.println("timing " + timed);
            for (List<Route> routes : groups) {
                part.measure(timed, routes);
            }
        }
        if (jobs.hasOpenMpi()) {
            part.times.addFootnote("Slower than Open MPI: " + part.lost);
            part.times.addFootnote("A higher p99 than Open MPI's: " + part.lostTails);
        }
        report.add(part.times);
        report.add(part.allocation);
    }

    /** Routes of one transport are timed together, against one side of Open MPI's. */
    private static List<List<Route>> byTransport(List<Route> routes) {
        return List.copyOf(routes.stream()
                .collect(Collectors.groupingBy(Route::transport, LinkedHashMap::new, Collectors.toList()))
                .values());
    }

    private void measure(RmaCase timed, List<Route> routes) throws IOException, InterruptedException {
        Workload workload = timed.workload();
        String transport = routes.getFirst().transport();
        List<Side> sides = new ArrayList<>();
        for (Route route : routes) {
            sides.add(jobs.yonder(route, workload));
        }
        Side peer = jobs.hasOpenMpi() ? jobs.openMpi(transport, workload) : null;
        if (peer != null) {
            sides.add(peer);
        }
        Side floor = jobs.floor(workload, transport.equals("tcp") ? Mode.BARE_SPINNING : Mode.BARE_MEMORY);
        List<Side> all = Stream.concat(sides.stream(), Stream.of(floor)).toList();
        Comparison.time(timing, all);
        for (int i = 0; i < routes.size(); i++) {
            addAllocation(timed, routes.get(i), sides.get(i).watchAllocation(WATCHED_ROUNDS * timing.roundNanos()));
        }
        Comparison.sample(timing, sides);
        Comparison.finish(all);
        for (int i = 0; i < routes.size(); i++) {
            addTimes(timed, routes.get(i), sides.get(i), peer, floor);
        }
    }

    private void addAllocation(RmaCase timed, Route route, Side.Allocation bytes) {
        boolean met = bytes.perOperation() < MOST_BYTES_PER_OPERATION && bytes.perSecond() < MOST_BYTES_PER_SECOND;
        allocation
                .newRow()
                .put("case", "Case", timed)
                .put("route", "Route", route)
                .put("bytesPerOperation", "An operation", Cell.number(bytes.perOperation()))
                .put("bytesPerSecond", "A second", Cell.number(bytes.perSecond()))
                .put("met", "Result", Cell.verdict(met));
    }

    private void addTimes(RmaCase timed, Route route, Side own, @Nullable Side peer, Side floor) {
        times.newRow()
                .put("case", "Case", timed)
                .put("route", "Route", route)
                .put("medianNs", "Yonder", Cell.time(own.median()));
        if (peer != null) {
            double ratio = own.median() / peer.median();
            times.put("openMpiNs", "Open MPI", Cell.time(peer.median()))
                    .putRatio(Cell.loss(ratio, ratio > 1), timed.target(route), ratio <= timed.target(route));
        }
        times.put("floorNs", "Floor", Cell.time(floor.median()))
                .put("meanNs", "Mean", Cell.time(own.mean()))
                .put("p99Ns", "p99", Cell.time(own.p99()));
        if (peer != null) {
            times.put("openMpiMeanNs", "Open MPI mean", Cell.time(peer.mean()))
                    .put("openMpiP99Ns", "Open MPI p99", Cell.time(peer.p99()));
            if (own.median() > peer.median()) {
                lost.add(timed + " on " + route);
            }
            if (own.p99() > peer.p99()) {
                lostTails.add(timed + " on " + route);
            }
        }
    }
}
