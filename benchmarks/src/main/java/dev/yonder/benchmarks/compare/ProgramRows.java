package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The rows of whole programs: each example alternating with its twin, in new processes for every run. */
final class ProgramRows {
    private static final double SHORT_NANOS = 0.5e9;
    private static final double LONG_NANOS = 5e9;
    private static final int SHORT_ROUNDS = 3;
    private static final int LONG_ROUNDS = 2;
    private static final int MOST_TRIALS = 6;
    /** A trial of a few milliseconds says little, so the next is at most this much longer. */
    private static final int MOST_GROWTH = 1000;
    /** The most that the examples take. */
    private static final int MOST_REPEATS = 999_999_999;

    private final Table table = new Table("programs", "Whole programs, from after the join");
    private final Scoreboard scoreboard;
    private final OpenMpi openMpi;
    private final Choices choices;

    /** A program on a route, at the lengths of the given rows. */
    record Point(Example example, Route route, List<Row> rows) {}

    ProgramRows(Scoreboard scoreboard, OpenMpi openMpi, Choices choices) {
        this.scoreboard = scoreboard;
        this.openMpi = openMpi;
        this.choices = choices;
    }

    static List<Point> choose(List<Row> rows, Choices choices) {
        // The short runs go first, because they size the long ones better than a trial does.
        List<Row> lengths =
                Stream.of(Row.SHORT, Row.LONG).filter(rows::contains).toList();
        List<Point> points = new ArrayList<>();
        for (Route route : Row.LONG.routesOf(choices.routes())) {
            for (Example example : Example.ALL) {
                if (!lengths.isEmpty() && choices.wants(example.name())) {
                    points.add(new Point(example, route, lengths));
                }
            }
        }
        return points;
    }

    Table run(List<Point> points) throws IOException, InterruptedException {
        for (Point point : points) {
            double repeatNanos = choices.quick ? 0 : calibrate(point);
            for (Row row : point.rows) {
                double nanos = (row == Row.LONG ? LONG_NANOS : SHORT_NANOS) * choices.scale;
                int repeats = choices.quick ? point.example.fewRepeats() : repeatsFor(nanos, repeatNanos);
                repeatNanos = measure(point, row, repeats) / repeats;
            }
        }
        return table;
    }

    /** Returns Open MPI's time for one repeat, from a run that is about as long as a short one. */
    private double calibrate(Point point) throws IOException, InterruptedException {
        double wanted = SHORT_NANOS * choices.scale;
        int repeats = point.example.fewRepeats();
        for (int trial = 1; ; trial++) {
            double nanos = runTwin(point, repeats).nanos();
            // One stall can make up most of the first trial.
            if ((trial > 1 && nanos > wanted / 2) || trial == MOST_TRIALS) {
                return nanos / repeats;
            }
            repeats = repeatsFor(Math.min(wanted, MOST_GROWTH * nanos), nanos / repeats);
        }
    }

    private static int repeatsFor(double nanos, double repeatNanos) {
        return Math.clamp(Math.round(nanos / repeatNanos), 1, MOST_REPEATS);
    }

    /** Returns Open MPI's time. */
    private double measure(Point point, Row row, int repeats) throws IOException, InterruptedException {
        List<Outcome> ours = new ArrayList<>();
        List<Outcome> theirs = new ArrayList<>();
        for (int round = 0; round < choices.rounds(row == Row.LONG ? LONG_ROUNDS : SHORT_ROUNDS); round++) {
            if (round % 2 == 0) {
                theirs.add(runTwin(point, repeats));
                ours.add(runExample(point, repeats));
            } else {
                ours.add(runExample(point, repeats));
                theirs.add(runTwin(point, repeats));
            }
            ours.getLast().requireSameWork(point.example.file() + ".java", theirs.getLast());
        }
        double own = median(ours, Outcome::nanos);
        double peer = median(theirs, Outcome::nanos);
        long percent = Math.round(median(theirs, Outcome::percentCommunicating));
        Score score = scoreboard.add(new Score(row, point.example.name(), point.route, own / peer, false));
        table.newRow()
                .put("row", "", row)
                .put("case", "Program", point.example.name())
                .put("route", "Route", point.route)
                .put("size", "", Cell.count(point.example.size()))
                .put("repeats", "", Cell.count(repeats))
                .put("checksum", "", ours.getFirst().checksum())
                .put("yonderNs", "Yonder", Cell.time(own))
                .put("openMpiNs", "Open MPI", Cell.time(peer))
                .put("percentCommunicating", "Communicating", new Cell(percent, percent + "%", 3 * percent < 100))
                .putRatio(score.ratioCell(), row.target(point.route), score.isMet());
        return peer;
    }

    private static double median(List<Outcome> outcomes, ToDoubleFunction<Outcome> figure) {
        return Figures.median(outcomes.stream().mapToDouble(figure));
    }

    private Outcome runExample(Point point, int repeats) throws IOException, InterruptedException {
        String file = "examples/" + point.example.file() + ".java";
        Launch launch = Launch.of(Installation.home().resolve(file)).arguments(arguments(point, repeats));
        // On one host, the default settings choose shm.
        if (point.route != Route.SHM) {
            launch.transport(point.route.transport());
        }
        return Outcome.parse(file, String.join("\n", launch.linesOf(2, file)));
    }

    private Outcome runTwin(Point point, int repeats) throws IOException, InterruptedException {
        List<String> command = openMpi.command(point.example.file(), point.route.transport(), 2);
        command.addAll(arguments(point, repeats));
        return Outcome.parse(point.example.file() + ".c", Commands.output(new ProcessBuilder(command)));
    }

    private static List<String> arguments(Point point, int repeats) {
        return List.of("" + point.example.size(), "" + repeats);
    }
}
