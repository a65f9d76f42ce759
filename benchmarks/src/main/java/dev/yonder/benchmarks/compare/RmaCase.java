package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;

/** A case of the {@link RmaPart}, with the most that Yonder's time should be over Open MPI's on each route. */
enum RmaCase {
    PUT("put", Kind.PUT, 8, 0.6, 2.0, 0.75),
    GET("get", Kind.GET, 8, 0.6, 2.0, 0.75),
    FETCH_ADD("fetch-add", Kind.FETCH_ADD, 8, 0.6, 2.0, 0.4),
    COMPARE_SWAP("compare-swap", Kind.COMPARE_SWAP, 8, 0.6, 2.0, 0.4),
    SMALL_PUTS("put-64x8B", Kind.PUT_MANY, 8, 0.6, 2.0, 0.1),
    LARGE_PUTS("put-64x1MiB", Kind.PUT_MANY, 1 << 20, 1.15, 1.15, 1.0),
    ACCUMULATE("accumulate", Kind.ACCUMULATE, 8192 * Double.BYTES, 1.0, 1.0, 0.4);

    private final String label;
    private final Kind kind;
    private final int bytes;
    private final double shm;
    private final double ring;
    private final double tcp;

    RmaCase(String label, Kind kind, int bytes, double shm, double ring, double tcp) {
        this.label = label;
        this.kind = kind;
        this.bytes = bytes;
        this.shm = shm;
        this.ring = ring;
        this.tcp = tcp;
    }

    Workload workload() {
        return Workload.of(kind, bytes);
    }

    double target(Route route) {
        return switch (route) {
            case SHM -> shm;
            case SHM_RING -> ring;
            case TCP -> tcp;
        };
    }

    @Override
    public String toString() {
        return label;
    }
}
