package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Open handles between outsiders, beside a window, UCX and Valkey. Each row has new processes on both sides. */
final class HandlesPart {
    /** A scattered put takes up to milliseconds, and a JVM that shares two cores with its peer is slow to compile. */
    private static final int LONGER = 3;

    private final Table table = new Table("handles", "Open handles between outsiders");
    private final Choices choices;
    private final List<HandleCase> cases;
    private final @Nullable Ucx ucx;
    private final @Nullable Valkey valkey;

    /** Finds the peers that the chosen cases need, before anything is measured. */
    HandlesPart(Choices choices, @Nullable Path ucxPrefix, @Nullable Path valkeyPrefix)
            throws IOException, InterruptedException {
        this.choices = choices;
        cases = Stream.of(HandleCase.values()).filter(choices::wants).toList();
        Usage.require(
                !cases.isEmpty() || choices.wants(ContactRows.CASE), "--case leaves nothing to measure in handles");
        ucx = cases.contains(HandleCase.SCATTER) ? new Ucx(ucxPrefix) : null;
        valkey = cases.contains(HandleCase.HIT) ? new Valkey(valkeyPrefix) : null;
    }

    void run(Report report) throws IOException, InterruptedException {
        for (HandleCase one : cases) {
            for (Route route : choices.transports()) {
                switch (one) {
                    case GET -> besideWindow(one, route);
                    case SCATTER -> besideUcx(one, route, Objects.requireNonNull(ucx));
                    case HIT -> besideValkey(one, route, Objects.requireNonNull(valkey));
                }
            }
        }
        if (!cases.isEmpty()) {
            report.add(table);
        }
        if (choices.wants(ContactRows.CASE)) {
            report.add(ContactRows.run(choices));
        }
    }

    private void besideWindow(HandleCase one, Route route) throws IOException, InterruptedException {
        try (Jobs jobs = new Jobs(null, 2)) {
            compare(one, route, "a window", jobs.yonder(route, one.workload));
        }
    }

    private void besideUcx(HandleCase one, Route route, Ucx peer) throws IOException, InterruptedException {
        try (Ranks twin = peer.start(route)) {
            compare(one, route, "UCX " + peer.version, new Side(twin, one.workload, Mode.TARGET_WAITS, ""));
        }
    }

    private void besideValkey(HandleCase one, Route route, Valkey peer) throws IOException, InterruptedException {
        try (Valkey.Server server = peer.new Server();
                Ranks client = server.startClient()) {
            compare(one, route, "Valkey " + peer.version, new Side(client, one.workload, Mode.TARGET_WAITS, ""));
        }
    }

    private void compare(HandleCase one, Route route, String peerName, Side peer)
            throws IOException, InterruptedException {
        try (Pairs pairs = new Pairs()) {
            Side own = pairs.start(one + "-" + route, route, one.use, one.workload);
            Comparison.run(choices.timing().longer(LONGER), List.of(own, peer));
            int operations = one.workload.operationsPerStep();
            double ratio = own.pairedRatioTo(peer);
            boolean met = ratio <= one.target(route);
            table.newRow()
                    .put("case", "", one)
                    .put("title", "Case", one.title)
                    .put("route", "Route", route)
                    .put("yonderNs", "Yonder", Cell.time(own.median() * operations))
                    .put("peer", "Peer", peerName)
                    .put("peerNs", "Its time", Cell.time(peer.median() * operations))
                    .putRatio(Cell.loss(ratio, !met), one.target(route), met);
        }
    }
}
