package dev.yonder.benchmarks.compare;

/** A way from one rank to another that has targets of its own. */
enum Route {
    SHM("shm", "shm"),
    /** With the direct lane off. */
    SHM_RING("shm-ring", "shm"),
    TCP("tcp", "tcp");

    final String label;
    final String transport;

    Route(String label, String transport) {
        this.label = label;
        this.transport = transport;
    }

    /** Returns its value of {@code core.direct}. */
    boolean isDirect() {
        return this != SHM_RING;
    }

    @Override
    public String toString() {
        return label;
    }
}
