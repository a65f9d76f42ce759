package dev.yonder.core.route;

/** Lowers a simulated member's limit on sessions. */
public final class SessionLimit {
    private SessionLimit() {}

    public static void set(Routes routes, int most) {
        routes.outsiders.maxSessions = most;
    }
}
