package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.core.progress.Ending;
import dev.yonder.core.progress.Fault;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One user's handle on the route to a rank, such as one window's. It keeps the first failure of that user's operations
 * that had no request, for the next flush. Any thread but the role's holder.
 */
public final class Target {
    final Routes routes;
    final PeerRoute route;
    final ErrorCode whenWithdrawn;
    private final AtomicReference<@Nullable Fault> lost = new AtomicReference<>();

    Target(Routes routes, PeerRoute route, ErrorCode whenWithdrawn) {
        this.whenWithdrawn = whenWithdrawn;
        this.routes = routes;
        this.route = route;
    }

    /** Returns the world rank. */
    public int peer() {
        return route.peer;
    }

    void lose(Fault fault) {
        lost.compareAndSet(null, fault);
    }

    /** Returns why the route takes no operations, or null. Fit for a wait's condition. */
    public @Nullable Fault refusal() {
        return route.refusal;
    }

    /** Throws if the route takes no operations. */
    public void checkReachable() {
        Fault refusal = route.refusal;
        if (refusal != null) {
            throw refusal.exception();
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
        if (lost.get() != null) {
            Fault fault = lost.getAndSet(null);
            if (fault != null) {
                throw fault.exception();
            }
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

    /** Sends a message after this thread's earlier operations. With no ending, a failure waits for the next flush. */
    public void send(long port, long tag, byte[] body, @Nullable Ending ending) {
        Messenger.checkSize(body);
        long sequence = claim();
        try {
            Operation operation = routes.ring.at(sequence);
            operation.kind = Operation.Kind.MESSAGE;
            operation.target = this;
            operation.ending = ending;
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
