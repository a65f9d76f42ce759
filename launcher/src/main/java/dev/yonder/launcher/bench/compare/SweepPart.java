package dev.yonder.launcher.bench.compare;

import dev.yonder.launcher.bench.rma.Mode;
import dev.yonder.launcher.bench.rma.Workload;
import dev.yonder.launcher.bench.rma.Workload.Kind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Latency and bandwidth from 8 bytes to 4 MiB, beside Open MPI's. */
final class SweepPart {
    private static final int SMALLEST = 8;
    private static final int LARGEST = 4 << 20;
    private static final int ROUNDS = 5;
    private static final List<Kind> KINDS = List.of(Kind.PUT, Kind.GET, Kind.PUT_MANY);
    private static final String PEER = "Open MPI";

    private final Jobs jobs;
    private final Pace pace;
    private final List<Integer> sizes;
    private final List<List<Route>> groups;
    /** The nanoseconds of an operation at each size. */
    private final Map<Series, List<Double>> times = new HashMap<>();

    private record Series(Kind kind, String transport, String side) {}

    private SweepPart(Jobs jobs, Choices choices) {
        this.jobs = jobs;
        pace = choices.pace().withMostRounds(ROUNDS);
        groups = RmaPart.byTransport(choices.routes());
        sizes = choices.quick
                ? List.of(SMALLEST, 4096, LARGEST)
                : Stream.iterate(SMALLEST, bytes -> bytes <= LARGEST, bytes -> 2 * bytes)
                        .toList();
    }

    static Table run(Jobs jobs, Choices choices) throws IOException, InterruptedException {
        SweepPart part = new SweepPart(jobs, choices);
        for (List<Route> routes : part.groups) {
            System.err.println("sweeping sizes on " + routes.getFirst().transport);
            for (Kind kind : KINDS) {
                for (int bytes : part.sizes) {
                    part.race(Workload.of(kind, bytes), routes);
                }
            }
        }
        return part.table();
    }

    private void race(Workload workload, List<Route> routes) throws IOException, InterruptedException {
        String transport = routes.getFirst().transport;
        Map<String, Side> sides = new LinkedHashMap<>();
        for (Route route : routes) {
            sides.put(route.label, jobs.yonder(route, workload, Mode.TARGET_WAITS));
        }
        sides.put(PEER, jobs.openMpi(transport, workload));
        // The first size is warmed in full, since its loop may never have run.
        Race.run(workload.bytes() == SMALLEST ? pace : pace.scaled(0.25).briefWarmUp(), List.copyOf(sides.values()));
        sides.forEach((name, side) -> series(workload.kind(), transport, name).add(side.median()));
    }

    private List<Double> series(Kind kind, String transport, String side) {
        return times.computeIfAbsent(new Series(kind, transport, side), _ -> new ArrayList<>());
    }

    private Table table() {
        List<Route> routes = groups.stream().flatMap(List::stream).toList();
        List<String> columns = new ArrayList<>(List.of("bytes=Size"));
        for (Route route : routes) {
            for (Kind kind : KINDS) {
                String key = route + "." + name(kind);
                columns.addAll(List.of(key + ".ns=", key + ".openMpiNs=", key + ".ratio=" + route + " " + name(kind)));
            }
        }
        Table table = new Table("sweep", "Yonder's time over Open MPI's, by size", columns.toArray(String[]::new));
        int lost = 0;
        for (int i = 0; i < sizes.size(); i++) {
            List<Cell> row = new ArrayList<>(List.of(Cell.size(sizes.get(i))));
            for (Route route : routes) {
                for (Kind kind : KINDS) {
                    double own = series(kind, route.transport, route.label).get(i);
                    double peer = series(kind, route.transport, PEER).get(i);
                    row.addAll(List.of(Cell.time(own), Cell.time(peer), Cell.loss(own / peer, own > peer)));
                    lost += own > peer ? 1 : 0;
                }
            }
            table.add(row.toArray());
        }
        table.note("Yonder is slower at %d of these %d points."
                .formatted(lost, sizes.size() * routes.size() * KINDS.size()));
        table.addChart(chart(
                "latency.svg",
                "Latency: one operation and a flush (lower is better)",
                nanos -> Cell.time(nanos).text().replaceFirst("\\.0+", ""),
                List.of(Kind.PUT, Kind.GET)));
        table.addChart(chart(
                "bandwidth.svg",
                "Bandwidth: many puts, one flush (higher is better)",
                rate -> rate < 1
                        ? Cell.exact(1000 * rate).text() + " MB/s"
                        : Cell.exact(rate).text() + " GB/s",
                List.of(Kind.PUT_MANY)));
        return table;
    }

    private Chart chart(String file, String title, DoubleFunction<String> label, List<Kind> kinds) {
        List<Chart.Panel> panels = new ArrayList<>();
        for (List<Route> routes : groups) {
            String transport = routes.getFirst().transport;
            List<Chart.Curve> curves = new ArrayList<>();
            for (Route route : routes) {
                boolean ring = route == Route.SHM_RING;
                for (Kind kind : kinds) {
                    List<Double> nanos = series(kind, transport, route.label);
                    curves.add(curve(ring ? "Yonder shm-ring" : "Yonder", ring ? "ring" : "yonder", kind, nanos));
                }
            }
            kinds.forEach(kind -> curves.add(curve(PEER, "peer", kind, series(kind, transport, PEER))));
            panels.add(new Chart.Panel(transport.equals("tcp") ? "TCP on loopback" : "Shared memory", curves));
        }
        return new Chart(file, title, label, sizes, panels);
    }

    /** Many puts are drawn as GB/s, and the rest as nanoseconds. */
    private Chart.Curve curve(String side, String style, Kind kind, List<Double> nanos) {
        if (kind != Kind.PUT_MANY) {
            return new Chart.Curve(side + ", " + name(kind), kind == Kind.GET ? style + " dashed" : style, nanos);
        }
        return new Chart.Curve(
                side,
                style,
                IntStream.range(0, sizes.size())
                        .mapToObj(i -> sizes.get(i) / nanos.get(i))
                        .toList());
    }

    private static String name(Kind kind) {
        return kind == Kind.PUT_MANY ? "puts" : kind.name().toLowerCase(Locale.ROOT);
    }
}
