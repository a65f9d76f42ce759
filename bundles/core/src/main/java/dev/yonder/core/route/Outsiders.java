package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.link.Connection;
import dev.yonder.core.link.Sessions;
import dev.yonder.core.member.PeerEntry;
import java.lang.ref.WeakReference;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A mesh's routes to outsiders, and their sessions. A route lasts while it has a session or anything refers to it, so a member that
 * has come and gone leaves nothing. The caller holds the progress lock unless noted.
 */
final class Outsiders implements Sessions {
    static final int MAX_SESSIONS = 4096;

    /** How often the sessions are checked for idleness. */
    private static final long CHECK_NS = 250_000_000;

    /** How long after a request for room a peer that declines to close is replaced by the next. */
    private static final long ROOM_WANTED_NS = 2_000_000_000;

    /** What the outsiders have carried together. */
    final PeerCounters counters;

    private final Routes routes;

    /** Each key is the id object in its route's own entry. Guarded by itself. */
    private final Map<UUID, WeakReference<PeerRoute>> known = new WeakHashMap<>();

    private final Map<UUID, Session> open = new LinkedHashMap<>();

    /** A simulation lowers it. */
    int maxSessions = MAX_SESSIONS;

    private long sinceCheckNs;
    private long roomWantedAtNs;
    private @Nullable Session makingRoom;

    Outsiders(Routes routes, PeerCounters counters) {
        this.counters = counters;
        this.routes = routes;
    }

    static String describeLimit(String member) {
        return member + " has " + MAX_SESSIONS
                + " sessions with outsiders, which is the limit, and none of them is idle";
    }

    /** Any thread: returns the route to an outsider. */
    PeerRoute to(Mesh.Location location) {
        synchronized (known) {
            WeakReference<PeerRoute> reference = known.get(location.id());
            PeerRoute route = reference == null ? null : reference.get();
            if (route == null) {
                route = new PeerRoute(routes, PeerEntry.outsider(location));
                known.remove(location.id());
                known.put(location.id(), new WeakReference<>(route));
            }
            return route;
        }
    }

    @Override
    public @Nullable Connection find(UUID member) {
        Session session = open.get(member);
        return session == null ? null : session.route.connection();
    }

    @Override
    public Room makeRoom() {
        if (open.size() < maxSessions) {
            return Room.NOW;
        }
        roomWantedAtNs = routes.engine.nanoTime();
        return closeIdlest() ? Room.SOON : Room.NONE;
    }

    /** Says whether a session is closing. */
    private boolean closeIdlest() {
        while (makingRoom == null || !makingRoom.isClosing()) {
            makingRoom = null;
            long longestNs = -1;
            for (Session session : open.values()) {
                long idleNs = session.closableForNs();
                if (idleNs > longestNs) {
                    longestNs = idleNs;
                    makingRoom = session;
                }
            }
            if (makingRoom == null) {
                return false;
            }
            makingRoom.askToClose();
        }
        return true;
    }

    void onDeclined() {
        if (open.size() >= maxSessions
                && makingRoom != null
                && routes.engine.nanoTime() - roomWantedAtNs < ROOM_WANTED_NS) {
            boolean _ = closeIdlest();
        }
    }

    @Override
    public Connection open(Mesh.Location member) {
        PeerRoute route = to(member);
        begin(route);
        return route.connection();
    }

    /** Opens a session for a route that needs one, as soon as there is room, or fails what waits on it. */
    void demand(PeerRoute route) {
        Room room = makeRoom();
        if (room == Room.NOW) {
            begin(route);
        } else if (room == Room.NONE) {
            route.endSession(new Fault(ErrorCode.LIMIT_EXCEEDED, describeLimit(routes.peers.ownName())));
        }
    }

    private void begin(PeerRoute route) {
        open.put(route.entry.location().id(), route.beginSession(stream -> new Session(this, route, stream)));
        routes.engine.post(route.connection()::review);
    }

    @Override
    public void supersede(UUID member) {
        Session session = Objects.requireNonNull(open.get(member));
        end(session, session.lossBySuccessor());
    }

    /** Ends a session, unless that has been done. Never from inside a connection's exchange. */
    void end(Session session, @Nullable Fault loss) {
        if (open.remove(session.route.entry.location().id(), session)) {
            makingRoom = session.equals(makingRoom) ? null : makingRoom;
            session.route.endSession(loss);
        }
    }

    /** Returns the routes that have a session. */
    List<PeerRoute> inSession() {
        return open.values().stream().map(session -> session.route).toList();
    }

    void tick(long elapsedNs) {
        sinceCheckNs += elapsedNs;
        if (sinceCheckNs >= CHECK_NS) {
            open.values().forEach(session -> session.tick(sinceCheckNs));
            sinceCheckNs = 0;
        }
    }

    /** Says goodbye in every session, and returns their routes for the caller to close. */
    List<PeerRoute> leave() {
        List<PeerRoute> routesInSession = inSession();
        List.copyOf(open.values()).forEach(Session::sayGoodbye);
        open.clear();
        makingRoom = null;
        return routesInSession;
    }

    /** Returns a row for each transport that has carried outsiders' traffic. */
    List<Monitor.RouteState> states() {
        List<PeerRoute> inSession = inSession();
        return counters.linked().stream()
                .flatMap(row -> row.states(
                        PeerEntry.OUTSIDER,
                        "up",
                        "",
                        inSession.stream()
                                .mapToLong(route -> route.queuedOn(row))
                                .sum()))
                .toList();
    }
}
