package dev.yonder.launcher.cli;

import dev.yonder.counters.Labels;
import dev.yonder.counters.Metric;
import dev.yonder.counters.ModelKind;
import dev.yonder.counters.Series;
import dev.yonder.counters.Snapshot;
import dev.yonder.launcher.job.CounterReading;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** What {@code top} shows of the time between two readings. */
final class TopSample {
    private static final int ERRORS_ON_SCREEN = 8;
    private static final String NO_TRANSPORT = "none";

    private final String subject;
    private final CounterReading now;
    private final double seconds;
    private final Listing members;
    private final Listing models;
    private final Listing routes;

    /** One row of the routes. */
    private record Row(String mesh, String peer, String transport) {
        static Row of(Series series) {
            return new Row(series.label(Labels.MESH), series.label(Labels.PEER), series.label(Labels.TRANSPORT));
        }

        Row withTransport(String other) {
            return new Row(mesh, peer, other);
        }
    }

    /** The subject is {@code rank} or {@code worker}. */
    TopSample(String subject, CounterReading before, CounterReading now) {
        this.subject = subject;
        this.now = now;
        seconds = (now.timeNs() - before.timeNs()) / 1e9;
        members = new Listing(subject, "stopped", "waitingThreads");
        models = new Listing(
                subject, "model", "opsPerSecond", "bytesPerSecond", "queued", "errors", "operations", "bytes");
        routes = new Listing(
                subject,
                "peer",
                "transport",
                "current",
                "state",
                "opsPerSecond",
                "bytesPerSecond",
                "queued",
                "errors",
                "swaps");
        now.snapshots().forEach((who, snapshot) -> {
            // One that missed the last reading has no rates yet.
            Snapshot earlier = before.snapshots().getOrDefault(who, snapshot);
            members.add(who, now.stopped().contains(who), snapshot.get(Metric.WAITING_THREADS));
            addModels(who, earlier, snapshot);
            addRoutes(who, earlier, snapshot);
        });
    }

    /** A count that has fallen is that of a rank's new member, which began at 0. */
    private long rate(long before, long after) {
        return Math.round((after < before ? after : after - before) / seconds);
    }

    private void addModels(long who, Snapshot earlier, Snapshot snapshot) {
        for (ModelKind model : ModelKind.values()) {
            long operations = snapshot.get(Metric.OPERATIONS, model);
            long bytes = snapshot.get(Metric.BYTES, model);
            long queued = snapshot.get(Metric.QUEUED, model);
            long errors = snapshot.get(Metric.ERRORS, model);
            if (operations > 0 || bytes > 0 || queued > 0 || errors > 0) {
                models.add(
                        who,
                        model.label(),
                        rate(earlier.get(Metric.OPERATIONS, model), operations),
                        rate(earlier.get(Metric.BYTES, model), bytes),
                        queued,
                        errors,
                        operations,
                        bytes);
            }
        }
    }

    private void addRoutes(long who, Snapshot earlier, Snapshot snapshot) {
        Map<Row, Map<Metric, Long>> before = byRow(earlier);
        Map<Row, Map<Metric, Long>> after = byRow(snapshot);
        boolean ofJob = subject.equals("rank");
        Map<Row, List<Row>> byPeer = after.keySet().stream()
                .filter(row -> !row.mesh.isEmpty() && row.mesh.equals(Labels.JOB) == ofJob)
                .collect(Collectors.groupingBy(row -> row.withTransport(""), LinkedHashMap::new, Collectors.toList()));
        // Ranks go by number, and the outsiders last.
        Comparator<Row> order =
                Comparator.comparing(row -> ofJob ? Integer.toUnsignedLong(Integer.parseInt(row.peer)) : 0);
        for (Row peer : byPeer.keySet().stream().sorted(order).toList()) {
            int state = (int) get(after, peer, Metric.ROUTE_STATE);
            List<Row> linked = byPeer.getOrDefault(peer, List.of()).stream()
                    .filter(row -> !row.transport.isEmpty() && !row.transport.equals(NO_TRANSPORT))
                    .toList();
            List<Row> rows =
                    state == 0 ? List.of() : linked.isEmpty() ? List.of(peer.withTransport(NO_TRANSPORT)) : linked;
            Optional<Row> withQueue =
                    rows.stream().max(Comparator.comparingLong(row -> get(after, row, Metric.ROUTE_LINKS)));
            for (Row row : rows) {
                routes.add(
                        who,
                        ofJob ? Integer.valueOf(row.peer) : row.peer,
                        row.transport,
                        // The rows of RDMA, such as verbs:write, belong to their transport's link.
                        get(after, row.withTransport(row.transport.replaceFirst(":.*", "")), Metric.ROUTE_LINKS) > 0,
                        Labels.ROUTE_STATES.get(state),
                        rate(operations(before, row), operations(after, row)),
                        rate(get(before, row, Metric.ROUTE_BYTES), get(after, row, Metric.ROUTE_BYTES)),
                        withQueue.equals(Optional.of(row)) ? get(after, peer, Metric.ROUTE_QUEUED) : 0,
                        get(after, row, Metric.ROUTE_ERRORS),
                        get(after, row, Metric.ROUTE_SWAPS));
            }
        }
    }

    private static Map<Row, Map<Metric, Long>> byRow(Snapshot snapshot) {
        Map<Row, Map<Metric, Long>> rows = new LinkedHashMap<>();
        snapshot.values()
                .forEach((series, value) -> rows.computeIfAbsent(Row.of(series), _ -> new EnumMap<>(Metric.class))
                        .merge(series.metric(), value, Long::sum));
        return rows;
    }

    private static long get(Map<Row, Map<Metric, Long>> rows, Row row, Metric metric) {
        return rows.getOrDefault(row, Map.of()).getOrDefault(metric, 0L);
    }

    private static long operations(Map<Row, Map<Metric, Long>> rows, Row row) {
        return get(rows, row, Metric.ROUTE_OPERATIONS) + get(rows, row, Metric.ROUTE_FRAGMENTS);
    }

    /** Returns the distinct errors that were seen last. */
    private Listing errorLog(long most) {
        Listing log = new Listing(subject, "source", "code", "count", "first", "last", "text");
        now.snapshots().entrySet().stream()
                .flatMap(member -> member.getValue().errors().stream().map(error -> Map.entry(member.getKey(), error)))
                .sorted(Comparator.comparing(entry -> entry.getValue().last(), Comparator.reverseOrder()))
                .limit(most)
                .forEach(entry -> {
                    Snapshot.LoggedError error = entry.getValue();
                    // A plugin's text must not move the terminal's cursor.
                    log.add(
                            entry.getKey(),
                            error.source(),
                            error.code(),
                            error.count(),
                            error.first().toString(),
                            error.last().toString(),
                            error.text().replaceAll("\\p{Cntrl}+", " "));
                });
        return log;
    }

    String toJson(String job) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("job", job);
        fields.put("seconds", seconds);
        fields.put("members", members.objects());
        fields.put("models", models.objects());
        fields.put("routes", routes.objects());
        fields.put("errorLog", errorLog(Long.MAX_VALUE).objects());
        fields.put("absent", now.absent());
        return Listing.toJson(fields);
    }

    String toScreen() {
        StringBuilder screen = new StringBuilder(models.toTable() + "\n\n" + routes.toTable() + "\n");
        Listing errors = errorLog(ERRORS_ON_SCREEN);
        if (!errors.objects().isEmpty()) {
            screen.append('\n').append(errors.toTable()).append('\n');
        }
        now.snapshots().forEach((who, snapshot) -> {
            long waiting = snapshot.get(Metric.WAITING_THREADS);
            if (now.stopped().contains(who)) {
                screen.append(subject + " " + who + ": its process is stopped\n");
            } else if (waiting > 0) {
                screen.append(subject + " " + who + ": " + waiting + (waiting == 1 ? " thread has" : " threads have")
                        + " waited for over a second; see 'ctl waits'\n");
            }
        });
        now.absent().forEach((who, reason) -> screen.append(subject + " " + who + ": " + reason + "\n"));
        return screen.toString();
    }
}
