package dev.yonder.benchmarks.compare;

import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A row of the table of targets, with the most that Yonder's time should be over Open MPI's on each of its routes. */
@SuppressWarnings("ImmutableEnumChecker") // The map never changes.
enum Row {
    LONG("Whole programs of 5 s, with no warm-up", Map.of(Route.SHM, 1.2, Route.TCP, 0.9)),
    SHORT("Whole programs of 0.5 s", Map.of(Route.SHM, 3.0, Route.TCP, 3.0)),
    SIZES("Put or get and flush, 1 B to 4 KiB and mixed", Map.of(Route.SHM, 0.8, Route.TCP, 0.7)),
    WORDS("Puts, gets and atomics of 8 bytes", Map.of(Route.SHM, 0.6)),
    UPDATES("Strided put; small and large accumulates", Map.of(Route.SHM, 1.0, Route.TCP, 0.4)),
    LOCK("Lock, put, unlock", Map.of(Route.SHM, 1.2, Route.TCP, 0.6)),
    SYNC("Barrier, fence, post/start, one-number allreduce, round trip", Map.of(Route.SHM, 1.0, Route.TCP, 0.8)),
    BULK("Allreduce, broadcast and alltoall of 4 MiB", Map.of(Route.SHM, 1.0, Route.TCP, 1.0)),
    CROWD("Barrier and one-number allreduce, 4 and 8 ranks", Map.of(Route.SHM, 1.5, Route.TCP, 1.0)),
    RING("Small operations with the direct lane off", Map.of(Route.SHM_RING, 2.0)),
    START("Two ranks start and end", Map.of(Route.SHM, 3.0));

    final String title;

    private final EnumMap<Route, Double> targets;

    Row(String title, Map<Route, Double> targets) {
        this.title = title;
        this.targets = new EnumMap<>(targets);
    }

    /** Returns those of the chosen routes on which it has a target. */
    List<Route> routesOf(List<Route> chosen) {
        return chosen.stream().filter(targets::containsKey).toList();
    }

    double target(Route route) {
        return targets.getOrDefault(route, Double.NaN);
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
