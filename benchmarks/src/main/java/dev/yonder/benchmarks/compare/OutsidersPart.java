package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.handles.CrowdProgram;
import dev.yonder.benchmarks.handles.Use;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** An outsider's get from an owner with many idle outsiders, beside the same from an owner with none. One crowd serves every route. */
final class OutsidersPart {
    /** An owner keeps 4,096 sessions, and the active outsider needs one. */
    static final int MOST = 4095;

    private static final double TARGET = 1.1;
    /** Each member has threads, descriptors and mappings, of which a process may have only so many. */
    private static final int MEMBERS_PER_PROCESS = 250;

    private static final int MEMBERS_PER_REPORT = 100;
    /** Long rounds include their share of the crowd's heartbeats. */
    private static final int LONGER = 4;

    /** The crowd's own ticks disturb many rounds, so a median needs more of them. */
    private static final int ROUNDS = 63;

    private static final Workload GET = HandleCase.GET.workload;

    private record Sides(Route route, Side crowded, Side alone) {
        List<Side> both() {
            return List.of(crowded, alone);
        }
    }

    private OutsidersPart() {}

    static Table run(int count, Choices choices) throws IOException, InterruptedException {
        Table table = new Table("outsiders", "An outsider's get of 4 KiB, beside idle outsiders and with none");
        Timing longer = choices.timing().longer(LONGER);
        Timing timing = new Timing(choices.rounds(ROUNDS), longer.roundNanos(), longer.warmUpNanos());
        int processes = Math.ceilDiv(count, MEMBERS_PER_PROCESS);
        try (Pairs pairs = new Pairs();
                Ranks crowd = Ranks.launch("the idle outsiders", crowdOf(pairs), processes)) {
            List<Sides> all = new ArrayList<>();
            for (Route route : choices.transports()) {
                all.add(new Sides(
                        route,
                        pairs.start(crowdedName(route), route, Use.GET_OVER, GET),
                        pairs.start("alone-" + route, route, Use.GET_OVER, GET)));
                for (Side side : all.getLast().both()) {
                    side.open(0);
                }
            }
            grow(crowd, count, processes, choices.transports());
            for (Sides sides : all) {
                for (Side side : sides.both()) {
                    side.warmUp(timing);
                }
                Comparison.alternate(timing, sides.both());
                requireConnected(crowd, count, sides.route);
                Comparison.finish(sides.both());
                double ratio = sides.crowded.pairedRatioTo(sides.alone);
                table.newRow()
                        .put("route", "Route", sides.route)
                        .put("outsiders", "Idle outsiders", Cell.count(count))
                        .put("crowdedNs", "With them", Cell.time(sides.crowded.median()))
                        .put("aloneNs", "With none", Cell.time(sides.alone.median()))
                        .putRatio(Cell.loss(ratio, ratio > TARGET), TARGET, ratio <= TARGET);
            }
        }
        return table;
    }

    /** Each member has its own copy of the classes, and compiling them all well would take cores from the rounds. */
    private static Launch crowdOf(Pairs pairs) {
        return Launch.of(CrowdProgram.class)
                .jvmOption("-XX:TieredStopAtLevel=1")
                .jvmOption("-XX:+UseSerialGC")
                .arguments(List.of(pairs.pool.folder().toString()));
    }

    private static String crowdedName(Route route) {
        return "crowded-" + route;
    }

    private static void grow(Ranks crowd, int count, int processes, List<Route> routes) throws IOException {
        String owners = routes.stream().map(OutsidersPart::crowdedName).collect(Collectors.joining(" "));
        for (int started = 0; started < count; ) {
            started = Math.min(count, started + MEMBERS_PER_REPORT);
            crowd.ask("grow", started, processes, owners);
            System.err.println("outsiders: " + started + " of " + count + " are connected");
        }
    }

    private static void requireConnected(Ranks crowd, int count, Route route) throws IOException {
        long connected = crowd.ask("count", route.transport()).stream()
                .mapToLong(Long::parseLong)
                .sum();
        if (connected != count) {
            throw new IOException(connected + " idle outsiders are connected over " + route + ", in place of " + count);
        }
    }
}
