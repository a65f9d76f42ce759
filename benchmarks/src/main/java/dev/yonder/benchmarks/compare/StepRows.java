package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The warm rows: each step under the launcher and under plain {@code java}, alternating with Open MPI. */
final class StepRows {
    /** Ranks that share a core start their rounds some time slices apart, and a bulk step takes milliseconds. */
    private static final int LONG_ROUND = 4;

    private final Table table = new Table("steps", "Time for one warm step");
    private final Scoreboard scoreboard;
    private final Timing timing;
    private final boolean withPlain;

    /** One line of the table. */
    record Point(Row row, Step step, Route route) {}

    StepRows(Scoreboard scoreboard, Timing timing, boolean withPlain) {
        this.scoreboard = scoreboard;
        this.timing = timing;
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
                    measure(jobs, point.row, point.step, point.route);
                }
            }
        }
        return table;
    }

    private void measure(Jobs jobs, Row row, Step step, Route route) throws IOException, InterruptedException {
        Side own = jobs.yonder(route, step.workload());
        Side peer = jobs.openMpi(route.transport(), step.workload());
        Side plain = withPlain ? jobs.plainYonder(route, step.workload()) : null;
        Comparison.run(
                row == Row.CROWD || row == Row.BULK ? timing.scaled(LONG_ROUND) : timing,
                plain == null ? List.of(own, peer) : List.of(own, peer, plain));
        Score score = scoreboard.add(new Score(row, step.toString(), route, own.median() / peer.median(), false));
        table.newRow()
                .put("row", "Row", row)
                .put("case", "Case", step.name())
                .put("bytes", "Size", step.size())
                .put("ranks", "Ranks", Cell.count(step.ranks()))
                .put("route", "Route", route)
                .put("yonderNs", "Yonder", Cell.time(own.median()))
                .put("openMpiNs", "Open MPI", Cell.time(peer.median()))
                .putRatio(score.ratioCell(), row.target(route), score.isMet());
        if (plain != null) {
            Score second = scoreboard.add(new Score(row, step.toString(), route, plain.median() / peer.median(), true));
            table.put("plainNs", "Plain java", Cell.time(plain.median()))
                    .put("plainRatio", "Ratio", second.ratioCell())
                    .put("plainMet", "Within 15%", Cell.verdict(second.isMet()));
        }
    }
}
