package dev.yonder.benchmarks.compare;

/** A way from one rank to another that has targets of its own. */
enum Route {
    SHM,
    /** With the direct lane off. */
    SHM_RING,
    TCP;

    String transport() {
        return this == TCP ? "tcp" : "shm";
    }

    @Override
    public String toString() {
        return this == SHM_RING ? "shm-ring" : transport();
    }
}
