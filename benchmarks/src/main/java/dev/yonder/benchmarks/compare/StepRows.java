package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The warm rows: each step under the launcher and under plain {@code java}, in turns with Open MPI. */
final class StepRows {
    /** Ranks that share a core start their rounds some time slices apart, and a bulk step takes milliseconds. */
    private static final int LONG_ROUND = 4;

    private final Table table = new Table(
            "steps",
            "Time for one warm step",
            "row=Row",
            "case=Case",
            "bytes=Size",
            "ranks=Ranks",
            "route=Route",
            "yonderNs=Yonder",
            "openMpiNs=Open MPI",
            "ratio=Ratio",
            "target=Target",
            "met=Result",
            "plainNs=Plain java",
            "plainRatio=Ratio",
            "plainMet=Within 15%");
    private final Scoreboard scoreboard;
    private final Pace pace;
    private final boolean withPlain;

    /** One line of the table. */
    record Point(Row row, Step step, Route route) {}

    StepRows(Scoreboard scoreboard, Pace pace, boolean withPlain) {
        this.scoreboard = scoreboard;
        this.pace = pace;
        this.withPlain = withPlain;
    }

    static List<Point> choose(List<Row> rows, Choices choices) {
        List<Point> points = new ArrayList<>();
        for (Row row : rows) {
            for (Route route : row.routesOf(choices.routes())) {
                Step.of(row, choices.quick).stream()
                        .filter(step -> choices.wants(step.name()))
                        .forEach(step -> points.add(new Point(row, step, route)));
            }
        }
        return points;
    }

    /** Only the jobs of one route and size are alive at a time. */
    Table run(OpenMpi openMpi, List<Point> points) throws IOException, InterruptedException {
        Comparator<Point> byJob =
                Comparator.<Point>comparingInt(point -> point.step.ranks()).thenComparing(Point::route);
        Map<Point, List<Point>> groups = points.stream()
                .collect(Collectors.groupingBy(point -> point, () -> new TreeMap<>(byJob), Collectors.toList()));
        for (List<Point> group : groups.values()) {
            try (Jobs jobs = new Jobs(openMpi, group.getFirst().step.ranks())) {
                for (Point point : group) {
                    race(jobs, point.row, point.step, point.route);
                }
            }
        }
        return table;
    }

    private void race(Jobs jobs, Row row, Step step, Route route) throws IOException, InterruptedException {
        Side own = jobs.yonder(route, step.workload());
        Side peer = jobs.openMpi(route.transport, step.workload());
        Side plain = withPlain ? jobs.plainYonder(route, step.workload()) : null;
        Race.run(
                row == Row.CROWD || row == Row.BULK ? pace.scaled(LONG_ROUND) : pace,
                plain == null ? List.of(own, peer) : List.of(own, peer, plain));
        Score score = scoreboard.add(new Score(row, step.toString(), route, own.median() / peer.median(), false));
        List<Object> cells = new ArrayList<>(List.of(
                row,
                step.name(),
                step.size(),
                Cell.count(step.ranks()),
                route,
                Cell.time(own.median()),
                Cell.time(peer.median()),
                score.ratioCell(),
                Cell.exact(row.target(route)),
                Cell.verdict(score.isMet())));
        if (plain == null) {
            cells.addAll(List.of(Cell.NONE, Cell.NONE, Cell.NONE));
        } else {
            Score second = scoreboard.add(new Score(row, step.toString(), route, plain.median() / peer.median(), true));
            cells.addAll(List.of(Cell.time(plain.median()), second.ratioCell(), Cell.verdict(second.isMet())));
        }
        table.add(cells.toArray());
    }
}
