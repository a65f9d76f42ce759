package dev.yonder.counters;

import org.jspecify.annotations.Nullable;

/** What a counter counts. Its values only grow, unless it is a gauge. */
public enum Metric {
    OPERATIONS(false, null, "Operations of a model that have ended, at their origin."),
    BYTES(false, null, "Bytes that a model's operations have moved."),
    QUEUED(true, null, "Operations of a model that were accepted and have not ended."),
    ERRORS(false, null, "Operations of a model that have failed."),
    WAITING_THREADS(true, null, "Threads that have been in one wait for over a second."),
    ROUTE_OPERATIONS(false, OPERATIONS, "Puts, gets and atomics on a route."),
    ROUTE_FRAGMENTS(false, null, "Fragments of collectives and messages on a route."),
    ROUTE_BYTES(false, BYTES, "Bytes of a route's operations and fragments."),
    ROUTE_QUEUED(true, QUEUED, "Operations that wait on a route, or for its peer."),
    ROUTE_ERRORS(false, null, "Failed operations and broken links of a route."),
    ROUTE_SWAPS(false, null, "Moves of a route to a transport from an earlier link."),
    ROUTE_LINKS(true, null, "Links on which a transport carries a route now."),
    ROUTE_STATE(true, null, "0 is unused, 1 connecting, 2 up, 3 without a backend and 4 failed."),
    UNLISTED_COUNTERS(false, null, "Counters that found no room in the file, and are missing here."),
    UNLOGGED_ERRORS(false, null, "Errors that found no room in the error log.");

    public final boolean isGauge;
    public final String help;

    /** The metric of a model to which a route of the job adds this one. */
    final @Nullable Metric total;

    Metric(boolean isGauge, @Nullable Metric total, String help) {
        this.isGauge = isGauge;
        this.total = total;
        this.help = help;
    }
}
