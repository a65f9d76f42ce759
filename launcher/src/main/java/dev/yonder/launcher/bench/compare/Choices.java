package dev.yonder.launcher.bench.compare;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The options that {@code rma} and {@code compare} share. */
final class Choices {
    private static final double MIN_SCALE = 0.01;
    private static final double MAX_SCALE = 100;

    @Option(names = "--route", split = ",", paramLabel = "ROUTE", description = "Only these of shm, shm-ring and tcp.")
    List<String> routes = new ArrayList<>();

    @Option(
            names = "--case",
            split = ",",
            paramLabel = "CASE",
            description = "Only these of put, get, fetch-add, compare-swap, put-64x8B, put-64x1MiB and accumulate.")
    List<String> cases = new ArrayList<>();

    @Option(names = "--scale", paramLabel = "FACTOR", description = "Multiply the rounds' time; 1 by default.")
    double scale = 1;

    @Option(names = "--quick", description = "Use few short rounds: enough to check the data, not to time it.")
    boolean quick;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    List<Route> routes() {
        return pick("route", routes, Route.values());
    }

    List<RmaCase> cases() {
        return pick("case", cases, RmaCase.values());
    }

    void check() {
        routes();
        cases();
        if (!(scale >= MIN_SCALE && scale <= MAX_SCALE)) {
            throw new IllegalArgumentException(
                    "--scale is " + scale + ", but must be from " + MIN_SCALE + " to " + (int) MAX_SCALE);
        }
    }

    Pace pace() {
        return (quick ? Pace.QUICK : Pace.FULL).scaled(scale);
    }

    /** Returns those that are named, in their own order; all if none is. */
    static <T> List<T> pick(String what, List<String> names, T[] all) {
        List<String> known = Stream.of(all).map(String::valueOf).toList();
        for (String name : names) {
            if (!known.contains(name)) {
                throw new IllegalArgumentException(
                        "there is no " + what + " '" + name + "'; there are " + String.join(", ", known));
            }
        }
        return Stream.of(all)
                .filter(one -> names.isEmpty() || names.contains(String.valueOf(one)))
                .toList();
    }
}
