package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import java.util.List;

/** A case of the {@link RmaPart}, with the most that Yonder's time should be over Open MPI's on each route. */
record RmaCase(String name, Workload workload, double shm, double ring, double tcp) {
    static final RmaCase PUT = new RmaCase("put", Workload.of(Kind.PUT, 8), 0.6, 2.0, 0.75);
    static final RmaCase FETCH_ADD = new RmaCase("fetch-add", Workload.of(Kind.FETCH_ADD, 8), 0.6, 2.0, 0.4);
    static final List<RmaCase> ALL = List.of(
            PUT,
            new RmaCase("get", Workload.of(Kind.GET, 8), 0.6, 2.0, 0.75),
            FETCH_ADD,
            new RmaCase("compare-swap", Workload.of(Kind.COMPARE_SWAP, 8), 0.6, 2.0, 0.4),
            new RmaCase("put-64x8B", Workload.of(Kind.PUT_MANY, 8), 0.6, 2.0, 0.1),
            new RmaCase("put-64x1MiB", Workload.of(Kind.PUT_MANY, 1 << 20), 1.15, 1.15, 1.0),
            new RmaCase("accumulate", Workload.of(Kind.ACCUMULATE, 8192 * Double.BYTES), 1.0, 1.0, 0.4));

    double target(Route route) {
        return switch (route) {
            case SHM -> shm;
            case SHM_RING -> ring;
            case TCP -> tcp;
        };
    }

    @Override
    public String toString() {
        return name;
    }
}
