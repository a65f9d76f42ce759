package dev.yonder.benchmarks.rma;

import dev.yonder.Yonder;

/** A rank that runs workloads through Yonder. The argument is the socket of its {@link Orders}. */
public final class RmaProgram {
    private RmaProgram() {}

    public static void main(String[] args) {
        try (Yonder yonder = Yonder.join()) {
            Orders.serve(
                    args[0],
                    (workload, mode) -> workload.kind().needsWindow()
                            ? new WindowTrial(yonder, workload, mode)
                            : CollectiveLoop.of(yonder.world(), workload));
        }
    }
}
