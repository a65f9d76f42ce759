package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.handles.Use;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import java.util.Locale;

/** A use of an open handle, with the most that its time should be over its peer's on shm and on TCP. */
@SuppressWarnings("ImmutableEnumChecker") // A workload never changes.
enum HandleCase {
    GET("A get of 4 KiB", Use.GET_ALLOCATED, Workload.of(Kind.GET, 4096), 1.5, 1.1),
    SCATTER("256 blocks of 16 KiB and a notice", Use.SCATTER, new Workload(Kind.PUT_MANY, 16 << 10, 256, 1), 1, 0.8),
    HIT("A cache hit of 4 KiB", Use.HIT, new Workload(Kind.GET, 4096, 256, 1), 0.05, 1);

    final String title;
    final Use use;
    final Workload workload;

    private final double shmTarget;
    private final double tcpTarget;

    HandleCase(String title, Use use, Workload workload, double shmTarget, double tcpTarget) {
        this.title = title;
        this.use = use;
        this.workload = workload;
        this.shmTarget = shmTarget;
        this.tcpTarget = tcpTarget;
    }

    double target(Route route) {
        return route == Route.TCP ? tcpTarget : shmTarget;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
