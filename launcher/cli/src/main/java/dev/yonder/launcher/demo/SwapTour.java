package dev.yonder.launcher.demo;

import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.JobControl.BundleState;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ToLongFunction;

/** Takes a working job from shm to TCP and back, as {@code ctl} would, and narrates the ranks' own counters. */
final class SwapTour {
    private static final String SHM_BUNDLE = "transport-shm";
    /** A stage ends when its transport has carried this many operations. */
    private static final int OPERATIONS_PER_STAGE = 30;

    private static final int POLL_MILLIS = 20;

    private final JobControl control;
    private Counters reported = new Counters(new TreeMap<>());

    SwapTour(JobControl control) {
        this.control = control;
    }

    void run() throws IOException, InterruptedException {
        watch("shm");
        control.stop(SHM_BUNDLE);
        System.err.println("stopped " + SHM_BUNDLE + "; " + shmBundle());
        watch("tcp");
        control.update(SHM_BUNDLE);
        control.start(SHM_BUNDLE);
        System.err.println("updated and started " + SHM_BUNDLE + "; " + shmBundle());
        watch("shm");
        System.err.print("operations on each route so far:\n" + reported.table().indent(2));
    }

    /** Waits until the transport has been at work, and says what it has carried since the last report. */
    private void watch(String transport) throws IOException, InterruptedException {
        Counters start = read();
        Counters now = start;
        while (now.total(transport) - start.total(transport) < OPERATIONS_PER_STAGE) {
            Thread.sleep(POLL_MILLIS);
            now = read();
            now.requireAllOn(transport);
        }
        long throughRing = now.ring(transport) - reported.ring(transport);
        System.err.printf(
                Locale.ROOT,
                "  traffic is on %s: %,d %s through the ring, %,d by the direct lane%n",
                transport,
                throughRing,
                throughRing == 1 ? "operation" : "operations",
                now.direct(transport) - reported.direct(transport));
        reported = now;
    }

    private Counters read() throws IOException {
        return new Counters(control.routes().orThrow());
    }

    private String shmBundle() throws IOException {
        BundleState bundle = control.rank(0).bundles().orThrow().firstEntry().getValue().stream()
                .filter(candidate -> candidate.name().equals(SHM_BUNDLE))
                .findFirst()
                .orElseThrow(() -> new IOException("rank 0 has no bundle " + SHM_BUNDLE));
        return "on rank 0 it is bundle " + bundle.id() + ", " + bundle.state();
    }

    /** Every rank's routes at one moment. */
    private record Counters(SortedMap<Integer, List<RouteState>> byRank) {
        long ring(String transport) {
            return sum(all(), transport, RouteState::ringOperations);
        }

        long direct(String transport) {
            return sum(all(), transport, RouteState::directOperations);
        }

        long total(String transport) {
            return ring(transport) + direct(transport);
        }

        /** Without this, a transport that cannot run here would be waited for without end. */
        void requireAllOn(String transport) throws IOException {
            for (RouteState route : all()) {
                if (route.current()
                        && route.state().equals("up")
                        && !List.of(transport, "self").contains(route.transport())) {
                    throw new IOException("the route to rank %d is on %s and not on %s: %s"
                            .formatted(route.peer(), route.transport(), transport, route.why()));
                }
            }
        }

        String table() {
            Listing listing = new Listing("route", "shmRing", "shmDirect", "tcpRing", "tcpDirect");
            for (Map.Entry<Integer, List<RouteState>> from : byRank.entrySet()) {
                for (int to : byRank.keySet()) {
                    List<RouteState> rows = from.getValue().stream()
                            .filter(route -> route.peer() == to)
                            .toList();
                    if (to != from.getKey()) {
                        listing.add(
                                from.getKey() + " -> " + to,
                                sum(rows, "shm", RouteState::ringOperations),
                                sum(rows, "shm", RouteState::directOperations),
                                sum(rows, "tcp", RouteState::ringOperations),
                                sum(rows, "tcp", RouteState::directOperations));
                    }
                }
            }
            return listing.toTable();
        }

        private List<RouteState> all() {
            return byRank.values().stream().flatMap(List::stream).toList();
        }

        private static long sum(List<RouteState> routes, String transport, ToLongFunction<RouteState> counter) {
            return routes.stream()
                    .filter(route -> route.transport().equals(transport))
                    .mapToLong(counter)
                    .sum();
        }
    }
}
