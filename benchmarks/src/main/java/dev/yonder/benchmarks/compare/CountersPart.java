package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Small operations, beside the same in JVMs from whose code the counting is compiled away. */
final class CountersPart {
    private static final double MOST = 1.05;

    /** Two JVMs differ by more than the target, so the result is the median of several pairs of jobs. */
    private static final int PAIRS = 9;

    private static final List<Step> STEPS = List.of(
            new Step("put", Workload.of(Kind.PUT, Long.BYTES), 2),
            new Step("get", Workload.of(Kind.GET, Long.BYTES), 2),
            new Step("fetch-add", Workload.of(Kind.FETCH_ADD, Long.BYTES), 2),
            new Step("barrier", Workload.of(Kind.BARRIER, 0), 2));

    private record Pair(double countedNs, double uncountedNs, double ratio) {}

    private CountersPart() {}

    static Table run(Choices choices) throws IOException, InterruptedException {
        Table table = new Table("counters", "Time of a small operation with the counters, and without");
        for (Route route : choices.routes()) {
            Map<Step, List<Pair>> results = new LinkedHashMap<>();
            for (int pair = 0; pair < (choices.quick ? 1 : PAIRS); pair++) {
                measure(route, choices, results);
            }
            results.forEach((step, pairs) -> {
                double ratio = Figures.median(pairs.stream().mapToDouble(Pair::ratio));
                table.newRow()
                        .put("case", "Case", step.name())
                        .put("route", "Route", route)
                        .put(
                                "countedNs",
                                "Counted",
                                Cell.time(Figures.median(pairs.stream().mapToDouble(Pair::countedNs))))
                        .put(
                                "uncountedNs",
                                "Not counted",
                                Cell.time(Figures.median(pairs.stream().mapToDouble(Pair::uncountedNs))))
                        .putRatio(Cell.loss(ratio, ratio > MOST), MOST, ratio <= MOST);
            });
        }
        return table;
    }

    private static void measure(Route route, Choices choices, Map<Step, List<Pair>> results)
            throws IOException, InterruptedException {
        try (Ranks with = Ranks.launch("the job with counters", launch(route), 2);
                Ranks without = Ranks.launch(
                        "the job without counters", launch(route).jvmOption("-Ddev.yonder.uncounted=true"), 2)) {
            for (Step step : STEPS) {
                if (choices.cases.isEmpty() || choices.cases.contains(step.name())) {
                    Side counted = new Side(with, step.workload(), Mode.TARGET_WAITS, route.transport());
                    Side uncounted = new Side(without, step.workload(), Mode.TARGET_WAITS, route.transport());
                    Comparison.run(choices.timing(), List.of(counted, uncounted));
                    results.computeIfAbsent(step, _ -> new ArrayList<>())
                            .add(new Pair(counted.median(), uncounted.median(), counted.pairedRatioTo(uncounted)));
                }
            }
        }
    }

    private static Launch launch(Route route) {
        return Jobs.launch(route).transport(route.transport());
    }
}
