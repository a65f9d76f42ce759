package dev.yonder.benchmarks.rma;

/** What stands at the other end of a {@link Workload}. */
public enum Mode {
    /** Rank 0 is the origin, and rank 1 waits in a barrier; or, in a collective workload, all ranks take part. */
    TARGET_WAITS,
    /** Rank 0 is the origin, and rank 1 computes without calling Yonder. */
    TARGET_COMPUTES,
    /** A floor: the process's own memory. */
    BARE_MEMORY,
    /** A floor: a TCP connection on loopback whose ends poll. */
    BARE_SPINNING,
    /** A floor: a TCP connection on loopback whose ends block. */
    BARE_BLOCKING
}
