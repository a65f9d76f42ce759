package dev.yonder.benchmarks;

import dev.yonder.launcher.cli.Listing;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** Collects what {@code bench swap} saw, and prints it. */
final class SwapReport {
    private final int swaps;
    private final long seed;
    private final long roundTripNanos;
    /** For each load and then each kind of period, every period's probes. */
    private final Map<String, Map<String, List<long[]>>> probes = new TreeMap<>();
    /** For each kind of thing, the ranks' sum at the start and at the end. */
    private final Map<String, long[]> census = new TreeMap<>();

    SwapReport(int swaps, long seed, long roundTripNanos) {
        this.swaps = swaps;
        this.seed = seed;
        this.roundTripNanos = roundTripNanos;
    }

    /** Takes the name of a {@link SwapPlan.Kind}, or {@code NO_SWAP}. */
    void addPeriod(boolean paced, String name, long[] probeNanos) {
        String kind = name.toLowerCase(Locale.ROOT).replace('_', '-');
        probes.computeIfAbsent(paced ? "paced" : "full", _ -> new TreeMap<>())
                .computeIfAbsent(kind, _ -> new ArrayList<>())
                .add(probeNanos);
    }

    /** Takes one rank's name, starting count and final count of each kind of thing. */
    void addCensus(List<String> words) {
        for (int i = 0; i < words.size(); i += 3) {
            long[] sums = census.computeIfAbsent(words.get(i), _ -> new long[2]);
            sums[0] += Long.parseLong(words.get(i + 1));
            sums[1] += Long.parseLong(words.get(i + 2));
        }
    }

    void print(long operations, long routeMoves, boolean json) {
        Listing held = new Listing("held", "start", "end");
        census.forEach((kind, sums) -> held.add(kind, sums[0], sums[1]));
        Listing pauses = percentiles(true);
        Listing all = percentiles(false);
        if (json) {
            Map<String, Object> report = new LinkedHashMap<>();
            report.put("swaps", swaps);
            report.put("seed", seed);
            report.put("routeMoves", routeMoves);
            report.put("checkedOperations", operations);
            report.put("tcpRoundTripUs", micros(roundTripNanos));
            report.put("held", held.objects());
            report.put("pauses", pauses.objects());
            report.put("probes", all.objects());
            System.out.println(Listing.toJson(report));
            return;
        }
        System.out.printf(
                Locale.ROOT,
                """
                %,d swaps of seed %d moved a route %,d times. Of %,d operations, none was lost, repeated or reordered.

                %s

                A probe is a fetch-and-add from one rank to all the others. A TCP round trip took %s us.

                The pause: the slowest probe of each period
                %s

                Every probe of those periods
                %s
                """,
                swaps,
                seed,
                routeMoves,
                operations,
                held.toTable(),
                micros(roundTripNanos),
                pauses.toTable(),
                all.toTable());
    }

    private Listing percentiles(boolean slowestOfEachPeriod) {
        Listing listing = new Listing("load", "period", "count", "p50Us", "p99Us", "maxUs", "p99RoundTrips");
        probes.forEach((load, kinds) -> kinds.forEach((kind, periods) -> {
            long[] nanos = periods.stream()
                    .flatMapToLong(period ->
                            slowestOfEachPeriod ? LongStream.of(period).max().stream() : LongStream.of(period))
                    .sorted()
                    .toArray();
            if (nanos.length > 0) {
                listing.add(
                        load,
                        kind,
                        nanos.length,
                        micros(percentile(nanos, 50)),
                        micros(percentile(nanos, 99)),
                        micros(percentile(nanos, 100)),
                        Math.ceilDiv(percentile(nanos, 99), roundTripNanos));
            }
        }));
        return listing;
    }

    /** By nearest rank. */
    private static long percentile(long[] sorted, int percent) {
        return sorted[(int) Math.ceilDiv((long) sorted.length * percent, 100) - 1];
    }

    private static BigDecimal micros(long nanos) {
        return Figures.rounded(nanos / 1000.0, 1);
    }
}
