package dev.yonder.benchmarks.compare;

import dev.yonder.launcher.job.Usage;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code rma} and {@code compare} share. */
final class Choices {
    private static final double MIN_SCALE = 0.01;
    private static final int MAX_SCALE = 100;
    private static final int MAX_ROUNDS = 1000;

    @Option(names = "--route", split = ",", paramLabel = "ROUTE", description = "Only these of shm, shm-ring and tcp.")
    List<String> routes = new ArrayList<>();

    @Option(names = "--case", split = ",", paramLabel = "CASE", description = "Only these cases or programs.")
    List<String> cases = new ArrayList<>();

    @Option(names = "--scale", paramLabel = "FACTOR", description = "Multiply the rounds' time; 1 by default.")
    double scale = 1;

    @Option(names = "--rounds", paramLabel = "N", description = "Time this many rounds of everything.")
    @Nullable
    Integer rounds;

    @Option(names = "--quick", description = "Use few short rounds: enough to check the data, not to time it.")
    boolean quick;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    List<Route> routes() {
        return pick("route", routes, List.of(Route.values()));
    }

    /** Returns the chosen routes that have the default settings. */
    List<Route> transports() {
        return routes().stream().filter(route -> route != Route.SHM_RING).toList();
    }

    List<RmaCase> cases() {
        return RmaCase.ALL.stream().filter(this::wants).toList();
    }

    /** Takes a case, or its name. */
    boolean wants(Object named) {
        return cases.isEmpty() || cases.contains(named.toString());
    }

    /** Takes the cases that {@code --case} may name. */
    void check(List<?> knownCases) {
        routes();
        pick("case", cases, knownCases);
        Usage.requireBetween("--rounds", rounds(1), 1, MAX_ROUNDS);
        boolean inRange = scale >= MIN_SCALE && scale <= MAX_SCALE;
        Usage.require(inRange, "--scale is %s, but must be from %s to %s", scale, MIN_SCALE, MAX_SCALE);
    }

    Timing timing() {
        return new Timing(rounds(7), quick ? 1_000_000 : 15_000_000, quick ? 0 : 1_500_000_000).scaled(scale);
    }

    int rounds(int usual) {
        return rounds != null ? rounds : quick ? 1 : usual;
    }

    /** Returns those that are named, in their own order; all if none is. */
    static <T> List<T> pick(String what, List<String> names, List<T> all) {
        List<String> known = all.stream().map(String::valueOf).distinct().toList();
        for (String name : names) {
            Usage.require(
                    known.contains(name), "there is no %s '%s'; there are %s", what, name, String.join(", ", known));
        }
        return all.stream()
                .filter(one -> names.isEmpty() || names.contains(String.valueOf(one)))
                .toList();
    }
}
