package dev.yonder.core.origin;

import dev.yonder.core.route.Routes;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.LossListener;
import dev.yonder.ErrorCode;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * One user's handle on the route to a rank, such as one window's. Once one of that user's operations with no request
 * has failed, every flush throws, unless a listener takes the failures. Any thread but the role's holder.
 */
public final class RouteTarget {
    final Routes routes;
    final PeerRoute route;
    private final ErrorCode whenWithdrawn;
    private final @Nullable LossListener listener;
    /** Written under the role. */
    private volatile @Nullable Fault lost;

    RouteTarget(Routes routes, PeerRoute route, ErrorCode whenWithdrawn) {
        this(routes, route, whenWithdrawn, null);
    }

    private RouteTarget(Routes routes, PeerRoute route, ErrorCode whenWithdrawn, @Nullable LossListener listener) {
        this.listener = listener;
        this.whenWithdrawn = whenWithdrawn;
        this.routes = routes;
        this.route = route;
    }

    /** Returns the world rank. */
    public int peer() {
        return route.peer;
    }

    /** Returns a handle on the same route whose flushes only wait, since the listener hears of every failure. */
    public RouteTarget reportingTo(LossListener losses) {
        return new RouteTarget(routes, route, whenWithdrawn, losses);
    }

    Fault explainWithdrawal(Fault notFound, Operation.Kind kind) {
        Fault fault =
                kind == Operation.Kind.MESSAGE ? notFound : new Fault(whenWithdrawn, notFound.text(), notFound.peer());
        return listener == null ? fault : listener.explainWithdrawal(fault);
    }

    /** Under the role: reports an operation's failure. */
    void lose(Fault fault, Thread issuer, @Nullable Completion ending) {
        routes.roster.markMet(fault);
        if (listener != null) {
            Runnable onSeen = listener.onLoss(fault, issuer);
            if (ending != null) {
                ending.fail(fault, onSeen);
            }
        } else if (ending != null) {
            ending.fail(fault);
        } else if (lost == null) {
            lost = fault;
        }
    }

    /** Returns why the route takes no operations, or null. Fit for a wait's condition. */
    public @Nullable Fault refusal() {
        return route.refusal;
    }

    /** Throws if the route takes no operations. */
    public void checkReachable() {
        Fault refusal = route.refusal;
        if (refusal != null) {
            throw routes.roster.report(refusal);
        }
    }

    /** Says whether every operation on the route has ended. */
    public boolean isIdle() {
        return route.isIdle();
    }

    /** Says whether the caller may touch the peer's mapped memory itself. */
    public boolean isDirect() {
        return route.openLane() != null;
    }

    /** Waits until the route's earlier operations have ended, and throws if one of this handle's was lost. */
    public void flush() {
        if (!route.isIdle()) {
            route.awaitAll(PeerRoute.Stage.COMPLETED);
        }
        VarHandle.fullFence();
        checkLosses();
    }

    /** Waits until they have left this process and let go of their buffers, and throws as {@link #flush()} does. */
    public void flushLocal() {
        if (!route.isIdle()) {
            route.awaitAll(PeerRoute.Stage.RELEASED);
        }
        checkLosses();
    }

    private void checkLosses() {
        Fault fault = lost;
        if (fault != null) {
            throw fault.exception();
        }
    }

    /** Names the transport, once there is one. */
    public String transport() {
        while (true) {
            checkReachable();
            String name = route.transport;
            if (name != null) {
                return name;
            }
            routes.engine.await(() -> route.transport != null || route.refusal != null);
        }
    }

    /** Sends a message after this thread's earlier operations. With no ending, a failure goes to the flushes. */
    public void send(long port, long tag, byte[] body, @Nullable Completion ending) {
        Messenger.checkSize(body);
        long sequence = claim();
        try {
            Operation operation = routes.ring.at(sequence);
            operation.aim(Operation.Kind.MESSAGE, this, null, ending);
            operation.setBuffers(null, null, null);
            operation.id = port;
            operation.operand = tag;
            operation.length = body.length;
            operation.payload = body;
        } finally {
            routes.ring.publish(sequence);
        }
        routes.engine.progress();
    }

    long claim() {
        checkReachable();
        return routes.ring.claim(route);
    }
}
