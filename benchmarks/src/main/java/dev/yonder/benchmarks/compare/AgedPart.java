package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.job.JobControl;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** The cases of {@link RmaPart} in jobs with a past, against a job that has only had one transport. */
final class AgedPart {
    private static final String SHM = "transport-shm";
    private static final String TCP = "transport-tcp";
    private static final double MOST = 1.1;
    private static final int SWAPS_IN_A_CYCLE = 4;

    private final Jobs jobs;
    private final Choices choices;
    private final Timing timing;
    private final int swaps;
    private final Table table;

    private AgedPart(Jobs jobs, Choices choices) {
        this.jobs = jobs;
        this.choices = choices;
        timing = choices.timing();
        swaps = choices.quick ? SWAPS_IN_A_CYCLE : 100;
        table = new Table(
                "aged", "Time after using both transports, and after " + swaps + " swaps, over a fresh job's");
    }

    static Table run(Jobs jobs, Choices choices) throws IOException, InterruptedException {
        AgedPart part = new AgedPart(jobs, choices);
        // The direct lane is a setting of the whole job, and means nothing to TCP.
        part.measure(choices.routes().stream()
                .filter(route -> route != Route.SHM_RING)
                .toList());
        // The short form spares the four JVMs, unless this route is asked for.
        if (choices.routes().contains(Route.SHM_RING) && !(choices.quick && choices.routes.isEmpty())) {
            part.measure(List.of(Route.SHM_RING));
        }
        return part.table;
    }

    private void measure(List<Route> routes) throws IOException, InterruptedException {
        if (routes.isEmpty()) {
            return;
        }
        try (Ranks both = start("the job that uses both transports", routes.getFirst());
                Ranks swapped = start("the swapped job", routes.getFirst())) {
            useBothTransports(both);
            swap(swapped);
            for (Route route : routes) {
                if (route == Route.TCP) {
                    both.job().control().stop(SHM);
                    swapped.job().control().stop(SHM);
                }
                for (RmaCase timed : choices.cases()) {
                    compare(timed, route, both, swapped);
                }
            }
        }
    }

    private static Ranks start(String name, Route route) throws IOException, InterruptedException {
        // Each stop of shm would be logged as a fall back.
        return Ranks.launch(name, Jobs.launch(route).set(LaunchSettings.LOG_LEVEL, "error"), 2);
    }

    /** Runs every case on shm and then on TCP, long enough for the JIT's profiles to hold both. */
    private void useBothTransports(Ranks ranks) throws IOException, InterruptedException {
        JobControl control = ranks.job().control();
        for (String transport : List.of("shm", "tcp")) {
            if (transport.equals("tcp")) {
                control.stop(SHM);
            }
            for (RmaCase used : RmaCase.ALL) {
                Side side = new Side(ranks, used.workload(), Mode.TARGET_WAITS, transport);
                side.open(0);
                side.timeRound(8 * timing.roundNanos());
                side.close();
            }
        }
        control.start(SHM);
    }

    /** Each cycle keeps one case's window and lock open, and runs the case after each of its swaps. */
    private void swap(Ranks ranks) throws IOException, InterruptedException {
        JobControl control = ranks.job().control();

        long burst = timing.roundNanos() / 2;
        for (int cycle = 0; cycle < swaps / SWAPS_IN_A_CYCLE; cycle++) {
            RmaCase used = RmaCase.ALL.get(cycle % RmaCase.ALL.size());
            Side side = new Side(ranks, used.workload(), Mode.TARGET_WAITS, "shm");
            side.open(0);
            control.update(SHM);
            side.timeRound(burst);
            control.stop(SHM);
            side.timeRound(burst);
            control.update(TCP);
            side.timeRound(burst);
            control.start(SHM);
            side.timeRound(burst);
            side.close();
        }
    }

    private void compare(RmaCase timed, Route route, Ranks both, Ranks swapped)
            throws IOException, InterruptedException {
        Side fresh = jobs.yonder(route, timed.workload());
        List<Side> aged = Stream.of(both, swapped)
                .map(ranks -> new Side(ranks, timed.workload(), Mode.TARGET_WAITS, route.transport()))
                .toList();
        Comparison.run(timing, List.of(fresh, aged.getFirst(), aged.getLast()));
        double bothRatio = aged.getFirst().pairedRatioTo(fresh);
        double swappedRatio = aged.getLast().pairedRatioTo(fresh);
        table.newRow()
                .put("case", "Case", timed)
                .put("route", "Route", route)
                .put("freshNs", "Fresh", Cell.time(fresh.median()))
                .put("bothNs", "", Cell.time(aged.getFirst().median()))
                .put("bothRatio", "Both transports", Cell.number(bothRatio))
                .put("bothMet", "Within 10%", Cell.verdict(bothRatio <= MOST))
                .put("swappedNs", "", Cell.time(aged.getLast().median()))
                .put("swappedRatio", "Swapped", Cell.number(swappedRatio))
                .put("swappedMet", "Within 10%", Cell.verdict(swappedRatio <= MOST));
    }
}
