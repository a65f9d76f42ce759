package dev.yonder.core.route;

import dev.yonder.core.Fault;
import dev.yonder.core.ring.Operation;
import dev.yonder.counters.Counter;
import dev.yonder.counters.CounterGroup;
import dev.yonder.counters.Counters;
import dev.yonder.counters.Labels;
import dev.yonder.counters.Metric;
import dev.yonder.counters.ModelKind;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The counters of the routes to one rank, whichever member has it, or to all outsiders. The caller holds the progress lock unless noted. */
final class PeerCounters {
    static final String NO_TRANSPORT = "none";

    final CounterGroup group;

    private final Counters registry;
    private final boolean inJob;
    private final Counter state;
    private final Counter queuedInTable;
    private final Counter queuedOpen;

    /** The services count their calls and commands themselves, so these belong to no model. */
    private final Counter queuedMessages;

    private final Map<String, RouteCounters> byTransport = new LinkedHashMap<>();

    PeerCounters(Counters registry, String mesh, String peer) {
        this.registry = registry;
        inJob = mesh.equals(Labels.JOB);
        group = registry.group(Labels.MESH, mesh, Labels.PEER, peer);
        state = group.counter(Metric.ROUTE_STATE);
        queuedInTable =
                group.counter(Metric.ROUTE_QUEUED, Labels.MODEL, modelOf(0).label());
        queuedOpen =
                group.counter(Metric.ROUTE_QUEUED, Labels.MODEL, modelOf(-1).label());
        queuedMessages = group.counter(Metric.ROUTE_QUEUED);
    }

    /** Any thread: returns the model that a region or a port belongs to. */
    ModelKind modelOf(long id) {
        return !inJob ? ModelKind.OFFLOAD : id < 0 ? ModelKind.HANDLE : ModelKind.WINDOW;
    }

    /** Any thread. */
    void countFailure(long id, Fault fault) {
        registry.of(modelOf(id)).fail(fault.code(), fault.text());
    }

    /** Takes one of {@link Labels#ROUTE_STATES}. */
    void setState(String name) {
        state.set(Labels.ROUTE_STATES.indexOf(name));
    }

    Counter queued(Operation operation) {
        return operation.kind == Operation.Kind.MESSAGE
                ? queuedMessages
                : operation.id < 0 ? queuedOpen : queuedInTable;
    }

    RouteCounters on(String transport) {
        RouteCounters counters = byTransport.get(transport);
        if (counters == null) {
            counters = new RouteCounters(this, transport);
            byTransport.put(transport, counters);
        }
        return counters;
    }

    /** Returns the counters of each transport that has carried the routes. */
    List<RouteCounters> linked() {
        return byTransport.entrySet().stream()
                .filter(entry -> !entry.getKey().equals(NO_TRANSPORT))
                .map(Map.Entry::getValue)
                .toList();
    }
}
