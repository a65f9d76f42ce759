package dev.yonder.benchmarks.rma;

/** A process that runs workloads with no Yonder in the way. The argument is the socket of its {@link Orders}. */
public final class FloorProgram {
    private FloorProgram() {}

    public static void main(String[] args) {
        Orders.serve(
                args[0],
                (workload, mode) -> mode == Mode.BARE_MEMORY
                        ? new MemoryFloor(workload)
                        : new SocketFloor(workload, mode == Mode.BARE_BLOCKING));
    }
}
