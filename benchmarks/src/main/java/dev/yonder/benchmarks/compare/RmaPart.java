package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Seven operations in detail: each on each route, beside its floor and Open MPI; and what the traffic allocates. */
final class RmaPart {
    private static final int WATCHED_ROUNDS = 3;
    /** Housekeeping allocates a little at any rate of traffic, so "nothing" is less than both of these. */
    private static final double MOST_BYTES_PER_OPERATION = 1;

    private static final double MOST_BYTES_PER_SECOND = 16_000;

    private final Table times = new Table(
            "rma",
            "Time for one operation",
            "case=Case",
            "route=Route",
            "medianNs=Yonder",
            "openMpiNs=Open MPI",
            "ratio=Ratio",
            "target=Target",
            "met=Result",
            "floorNs=Floor",
            "meanNs=Mean",
            "p99Ns=p99",
            "openMpiMeanNs=Open MPI mean",
            "openMpiP99Ns=Open MPI p99");
    private final Table allocation = new Table(
            "allocation",
            "Bytes that both ranks allocate in steady traffic",
            "case=Case",
            "route=Route",
            "bytesPerOperation=An operation",
            "bytesPerSecond=A second",
            "met=Result");
    private final List<String> lost = new ArrayList<>();
    private final List<String> lostTails = new ArrayList<>();
    private final Jobs jobs;
    private final Pace pace;

    private RmaPart(Jobs jobs, Pace pace) {
        this.jobs = jobs;
        this.pace = pace;
    }

    static List<Table> run(Jobs jobs, Choices choices) throws IOException, InterruptedException {
        RmaPart part = new RmaPart(jobs, choices.pace().scaled(2));
        List<List<Route>> groups = byTransport(choices.routes());
        for (RmaCase timed : choices.cases()) {
            System.err.println("timing " + timed);
            for (List<Route> routes : groups) {
                part.race(timed, routes);
            }
        }
        if (jobs.hasOpenMpi()) {
            part.times.note("Slower than Open MPI: " + listOf(part.lost));
            part.times.note("A higher p99 than Open MPI's: " + listOf(part.lostTails));
        }
        return List.of(part.times, part.allocation);
    }

    /** Routes of one transport race together, against one side of Open MPI's. */
    private static List<List<Route>> byTransport(List<Route> routes) {
        return List.copyOf(routes.stream()
                .collect(Collectors.groupingBy(route -> route.transport, LinkedHashMap::new, Collectors.toList()))
                .values());
    }

    private static String listOf(List<String> cases) {
        return (cases.isEmpty() ? "none" : String.join("; ", cases)) + ".";
    }

    private void race(RmaCase timed, List<Route> routes) throws IOException, InterruptedException {
        Workload workload = timed.workload();
        String transport = routes.getFirst().transport;
        List<Side> sides = new ArrayList<>();
        for (Route route : routes) {
            sides.add(jobs.yonder(route, workload));
        }
        Side peer = jobs.hasOpenMpi() ? jobs.openMpi(transport, workload) : null;
        if (peer != null) {
            sides.add(peer);
        }
        Side floor = jobs.floor(workload, transport.equals("tcp") ? Mode.BARE_SPINNING : Mode.BARE_MEMORY);
        Race race =
                Race.timed(pace, Stream.concat(sides.stream(), Stream.of(floor)).toList());
        for (int i = 0; i < routes.size(); i++) {
            addAllocation(timed, routes.get(i), sides.get(i).watchAllocation(WATCHED_ROUNDS * pace.roundNanos()));
        }
        race.sample(sides);
        race.finish();
        for (int i = 0; i < routes.size(); i++) {
            addTimes(timed, routes.get(i), sides.get(i), peer, floor);
        }
    }

    private void addAllocation(RmaCase timed, Route route, Side.Allocation bytes) {
        allocation.add(
                timed,
                route,
                Cell.number(bytes.perOperation()),
                Cell.number(bytes.perSecond()),
                Cell.verdict(
                        bytes.perOperation() < MOST_BYTES_PER_OPERATION && bytes.perSecond() < MOST_BYTES_PER_SECOND));
    }

    private void addTimes(RmaCase timed, Route route, Side own, @Nullable Side peer, Side floor) {
        Function<Function<Side, Cell>, Cell> withPeer = cell -> peer == null ? Cell.NONE : cell.apply(peer);
        times.add(
                timed,
                route,
                Cell.time(own.median()),
                withPeer.apply(theirs -> Cell.time(theirs.median())),
                withPeer.apply(theirs -> Cell.loss(own.median() / theirs.median(), own.median() > theirs.median())),
                withPeer.apply(_ -> Cell.exact(timed.target(route))),
                withPeer.apply(theirs -> Cell.verdict(own.median() / theirs.median() <= timed.target(route))),
                Cell.time(floor.median()),
                Cell.time(own.mean()),
                Cell.time(own.p99()),
                withPeer.apply(theirs -> Cell.time(theirs.mean())),
                withPeer.apply(theirs -> Cell.time(theirs.p99())));
        if (peer != null && own.median() > peer.median()) {
            lost.add(timed + " on " + route);
        }
        if (peer != null && own.p99() > peer.p99()) {
            lostTails.add(timed + " on " + route);
        }
    }
}
