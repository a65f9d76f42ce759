package dev.yonder.core.route;

import dev.yonder.core.Fault;
import dev.yonder.core.wire.Outbox;
import org.jspecify.annotations.Nullable;

/**
 * Puts frames straight into the stream to one peer, outside the order of operations. A frame waits there for a link as long as
 * it must, and arrives once unless either rank fails. The caller bounds what it sends. The caller holds the progress lock unless noted, and never calls
 * from a frame's handler.
 */
public final class FrameRoute {
    private final Routes routes;
    private final PeerRoute route;

    public FrameRoute(Routes routes, int peer) {
        this.routes = routes;
        this.route = routes.to(peer);
    }

    /** Any thread: says whether the peer's mapped memory may be touched. */
    public boolean hasLane() {
        return route.hasLane();
    }

    /** Any thread: returns why the route takes nothing new, or null. */
    public @Nullable Fault refusal() {
        return route.refusal;
    }

    /** Says whether the stream may still reach the peer, now or when a transport comes. */
    public boolean takesFrames() {
        return !route.connection().isClosed();
    }

    /** Returns the address for the body of the next frame. Throws the {@link #refusal()}. */
    public long reserve(int bodyBytes) {
        Fault refusal = route.refusal;
        if (refusal != null) {
            throw refusal.exception();
        }
        Outbox outbox = route.stream().outbox;
        long at = outbox.reserve(bodyBytes);
        return outbox.address() + at;
    }

    /** Makes room for a frame with no body, on a route that {@link #takesFrames()}. */
    public void reserveSignal() {
        route.stream().outbox.reserve(0);
    }

    /** Adds the reserved frame, and writes what the link takes. Returns the stream's position after it. */
    public long send(long head, long a, long b, long c, int bodyBytes) {
        Outbox outbox = route.stream().outbox;
        outbox.commit(head, a, b, c, bodyBytes);
        long position = outbox.written();
        route.connection().flush();
        if (outbox.hasUnsent()) {
            routes.engine.noteActivity();
        }
        return position;
    }

    /** Says whether the stream has left this process up to a position, or never will. */
    public boolean hasSent(long position) {
        return route.stream().outbox.sent() >= position;
    }

    public void wakeOwnProgress() {
        routes.engine.wake();
    }
}
