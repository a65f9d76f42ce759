package dev.yonder.launcher.demo;

import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.JobControl;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Moves a running job from shm to TCP and back, as {@code ctl} would, and prints the ranks' own counters. */
final class SwapNarrator {
    private static final String SHM_BUNDLE = "transport-shm";
    /** A stage ends when its transport has carried this many operations. */
    private static final int OPERATIONS_PER_STAGE = 30;

    private static final int POLL_MILLIS = 20;

    private final JobControl control;
    /** Every rank's routes at the last reading. */
    private SortedMap<Integer, List<RouteState>> reported = new TreeMap<>();

    /** How many operations some routes have carried on one transport. */
    private record Counts(long ring, long direct) {
        static Counts of(Stream<RouteState> routes, String transport) {
            List<RouteState> chosen =
                    routes.filter(route -> route.transport().equals(transport)).toList();
            return new Counts(
                    chosen.stream().mapToLong(RouteState::ringOperations).sum(),
                    chosen.stream().mapToLong(RouteState::directOperations).sum());
        }

        long total() {
            return ring + direct;
        }
    }

    SwapNarrator(JobControl control) {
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
        System.err.print("operations on each route so far:\n" + table().indent(2));
    }

    /** Waits until the transport has carried a stage's operations, and prints its counts since the last report. */
    private void watch(String transport) throws IOException, InterruptedException {
        Counts before = Counts.of(reportedRoutes(), transport);
        Counts now = read(transport);
        for (long wanted = now.total() + OPERATIONS_PER_STAGE; now.total() < wanted; ) {
            Thread.sleep(POLL_MILLIS);
            now = read(transport);
            requireAllOn(transport);
        }
        long ring = now.ring - before.ring;
        System.err.printf(
                Locale.ROOT,
                "  traffic is on %s: %,d %s through the ring, %,d by the direct lane%n",
                transport,
                ring,
                ring == 1 ? "operation" : "operations",
                now.direct - before.direct);
    }

    private Counts read(String transport) throws IOException {
        reported = control.routes().orThrow();
        return Counts.of(reportedRoutes(), transport);
    }

    private Stream<RouteState> reportedRoutes() {
        return reported.values().stream().flatMap(List::stream);
    }

    /** Without this, a transport that cannot run here would be waited for without end. */
    private void requireAllOn(String transport) throws IOException {
        for (RouteState route : reportedRoutes().filter(RouteState::current).toList()) {
            if (route.state().equals("up") && !List.of(transport, "self").contains(route.transport())) {
                throw new IOException("the route to rank %d is on %s and not on %s: %s"
                        .formatted(route.peer(), route.transport(), transport, route.why()));
            }
        }
    }

    private String shmBundle() throws IOException {
        return control.rank(0).bundles().orThrow().firstEntry().getValue().stream()
                .filter(bundle -> bundle.name().equals(SHM_BUNDLE))
                .map(bundle -> "on rank 0 it is bundle " + bundle.id() + ", " + bundle.state())
                .findFirst()
                .orElseThrow(() -> new IOException("rank 0 has no bundle " + SHM_BUNDLE));
    }

    private String table() {
        Listing listing = new Listing("route", "shmRing", "shmDirect", "tcpRing", "tcpDirect");
        reported.forEach((from, routes) -> {
            for (int to : reported.keySet()) {
                if (to != from) {
                    Counts shm = Counts.of(routes.stream().filter(route -> route.peer() == to), "shm");
                    Counts tcp = Counts.of(routes.stream().filter(route -> route.peer() == to), "tcp");
                    listing.add(from + " -> " + to, shm.ring, shm.direct, tcp.ring, tcp.direct);
                }
            }
        });
        return listing.toTable();
    }
}
