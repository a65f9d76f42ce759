package dev.yonder.core.route;

import dev.yonder.control.management.Monitor;
import dev.yonder.core.ring.Operation;
import dev.yonder.counters.Counter;
import dev.yonder.counters.CounterGroup;
import dev.yonder.counters.Labels;
import dev.yonder.counters.Meter;
import dev.yonder.counters.Metric;
import dev.yonder.counters.ModelKind;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one transport has carried to one peer, or to all outsiders. The caller holds the progress lock unless noted. */
public final class RouteCounters {
    private static final List<String> RDMA_ROWS = List.of(":write", ":read", ":atomic");

    final Counter errors;
    final Counter swaps;
    final Counter links;

    private final PeerCounters peer;
    private final String transport;
    private final ByModel inTable;
    private final ByModel open;

    private final Counter fragments;
    private final Counter stepBytes;
    private final Counter messageBytes;
    private final @Nullable RouteCounters[] rdma = new RouteCounters[RDMA_ROWS.size()];

    /** The operations on the regions of one model. */
    private static final class ByModel {
        final Counter ringOperations;
        final Counter ringBytes;
        final Meter direct;

        ByModel(CounterGroup group, String transport, ModelKind model) {
            String[] ring = {Labels.TRANSPORT, transport, Labels.MODEL, model.label(), Labels.LANE, "ring"};
            ringOperations = group.counter(Metric.ROUTE_OPERATIONS, ring);
            ringBytes = group.counter(Metric.ROUTE_BYTES, ring);
            direct = group.meter(
                    Metric.ROUTE_OPERATIONS,
                    Metric.ROUTE_BYTES,
                    Labels.TRANSPORT,
                    transport,
                    Labels.MODEL,
                    model.label(),
                    Labels.LANE,
                    "direct");
        }

        long bytes() {
            return ringBytes.get() + direct.bytes();
        }
    }

    RouteCounters(PeerCounters peer, String transport) {
        this.peer = peer;
        this.transport = transport;
        CounterGroup group = peer.group;
        errors = group.counter(Metric.ROUTE_ERRORS, Labels.TRANSPORT, transport);
        swaps = group.counter(Metric.ROUTE_SWAPS, Labels.TRANSPORT, transport);
        links = group.counter(Metric.ROUTE_LINKS, Labels.TRANSPORT, transport);
        inTable = new ByModel(group, transport, peer.modelOf(0));
        open = new ByModel(group, transport, peer.modelOf(-1));

        fragments = group.counter(Metric.ROUTE_FRAGMENTS, Labels.TRANSPORT, transport);
        stepBytes = mailboxBytes(ModelKind.COLLECTIVE);
        messageBytes = mailboxBytes(ModelKind.MESSAGE);
    }

    private Counter mailboxBytes(ModelKind model) {
        return peer.group.counter(
                Metric.ROUTE_BYTES, Labels.TRANSPORT, transport, Labels.MODEL, model.label(), Labels.LANE, "mailbox");
    }

    void countRing(long regionId, long bytes) {
        ByModel model = regionId < 0 ? open : inTable;
        model.ringOperations.add(1);
        model.ringBytes.add(bytes);
    }

    /** Any thread: returns the meter of the direct lane. */
    public Meter direct(boolean hasOpenId) {
        return (hasOpenId ? open : inTable).direct;
    }

    public void countFragment(boolean isStep, long bytes) {
        fragments.add(1);
        (isStep ? stepBytes : messageBytes).add(bytes);
    }

    /** Returns where the operations of one kind are counted that the adapter carried out. */
    RouteCounters byRdma(Operation.Kind kind) {
        int index = kind == Operation.Kind.PUT ? 0 : kind == Operation.Kind.GET ? 1 : 2;
        RouteCounters counters = rdma[index];
        if (counters == null) {
            counters = new RouteCounters(peer, transport + RDMA_ROWS.get(index));
            rdma[index] = counters;
        }
        return counters;
    }

    /** Returns a row of these counters, and then those of RDMA that are in use. */
    Stream<Monitor.RouteState> states(int rank, String state, String why, long queued) {
        boolean current = links.get() > 0;
        return Stream.concat(
                Stream.of(state(rank, current, state, why, queued)),
                Stream.of(rdma)
                        .filter(Objects::nonNull)
                        .map(row -> Objects.requireNonNull(row).state(rank, current, state, why, 0)));
    }

    private Monitor.RouteState state(int rank, boolean current, String state, String why, long queued) {
        return new Monitor.RouteState(
                rank,
                transport,
                current,
                state,
                why,
                inTable.ringOperations.get() + open.ringOperations.get(),
                inTable.direct.operations() + open.direct.operations(),
                fragments.get(),
                inTable.bytes() + open.bytes() + stepBytes.get() + messageBytes.get(),
                queued,
                errors.get(),
                swaps.get());
    }
}
