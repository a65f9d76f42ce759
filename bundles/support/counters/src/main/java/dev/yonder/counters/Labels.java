package dev.yonder.counters;

import java.util.List;

/** The names of the counters' labels, and the values that readers know. */
public final class Labels {
    public static final String MODEL = "model";

    /** {@value #JOB}, or the number of a worker connection or a domain. */
    public static final String MESH = "mesh";

    /** A rank, -1 for all outsiders, or a name in any mesh but the job's. */
    public static final String PEER = "peer";

    public static final String TRANSPORT = "transport";

    /** {@code ring}, {@code direct} or {@code mailbox}. */
    public static final String LANE = "lane";

    public static final String JOB = "job";

    /** The names of the values of {@link Metric#ROUTE_STATE}. */
    public static final List<String> ROUTE_STATES = List.of("unused", "connecting", "up", "no-backend", "failed");

    private Labels() {}
}
