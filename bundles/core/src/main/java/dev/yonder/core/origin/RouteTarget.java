package dev.yonder.core.origin;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.core.port.Ports;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.route.Routes;
import java.lang.invoke.VarHandle;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one implementation of a target. */
public final class RouteTarget implements Target, Operation.Reporter {
    final Routes routes;
    final PeerRoute route;
    private final ErrorCode whenWithdrawn;
    private final @Nullable LossListener listener;
    /** The first failure that no completion or listener took. Written with the progress lock held. */
    private volatile @Nullable Fault lost;

    public RouteTarget(PeerRoute route) {
        this(route, ErrorCode.NOT_FOUND, null);
    }

    private RouteTarget(PeerRoute route, ErrorCode whenWithdrawn, @Nullable LossListener listener) {
        this.routes = route.routes;
        this.route = route;
        this.whenWithdrawn = whenWithdrawn;
        this.listener = listener;
    }

    @Override
    public int serial() {
        return route.peer;
    }

    @Override
    public Target reportingTo(LossListener losses, ErrorCode codeWhenWithdrawn) {
        return new RouteTarget(route, codeWhenWithdrawn, losses);
    }

    @Override
    public RemoteRegion region(RemoteRegion.Description description, Supplier<@Nullable Region> mapper) {
        return new RoutedRegion(this, description, mapper);
    }

    @Override
    public void reportFailure(Operation.Kind kind, Fault failure, Thread issuer, @Nullable Completion completion) {
        Fault fault = failure.code() == ErrorCode.NOT_FOUND ? explainWithdrawal(failure, kind) : failure;
        routes.peers.reported.add(fault);
        if (listener != null) {
            Runnable onSeen = listener.onLoss(fault, issuer);
            if (completion != null) {
                completion.fail(fault, onSeen);
            }
        } else if (completion != null) {
            completion.fail(fault);
        } else if (lost == null) {
            lost = fault;
        }
    }

    private Fault explainWithdrawal(Fault notFound, Operation.Kind kind) {
        Fault fault =
                kind == Operation.Kind.MESSAGE ? notFound : new Fault(whenWithdrawn, notFound.text(), notFound.peer());
        return listener == null ? fault : listener.explainWithdrawal(fault);
    }

    @Override
    public @Nullable Fault refusal() {
        return route.refusal;
    }

    @Override
    public void checkReachable() {
        Fault refusal = route.refusal;
        if (refusal != null) {
            throw routes.peers.reported.report(refusal);
        }
    }

    @Override
    public boolean isIdle() {
        return route.isIdle();
    }

    @Override
    public boolean isDirect() {
        return route.openLane() != null;
    }

    @Override
    public void flush() {
        if (!route.isIdle()) {
            route.awaitAll(PeerRoute.Stage.COMPLETED);
        }
        VarHandle.fullFence();
        checkLosses();
    }

    @Override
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

    @Override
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

    /** Takes a credit of the route and a slot of the ring, which the caller must publish. */
    long claim() {
        checkReachable();
        return routes.ring.claim(route);
    }

    @Override
    public void send(long port, long tag, byte[] body, @Nullable Completion completion) {
        checkSize(body);
        long sequence = claim();
        try {
            Operation operation = routes.ring.at(sequence);
            operation.prepare(Operation.Kind.MESSAGE, this, null, completion);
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

    @Override
    public void sendUnordered(long port, long tag, byte[] body) {
        checkSize(body);
        routes.engine.run(() -> route.sendUnordered(port, tag, body));
    }

    @Override
    public Promise<byte[]> call(long port, byte[] body) {
        Promise<byte[]> reply = new Promise<>(routes.engine);
        long tag = routes.ports.beginCall(route.peer, reply);
        Completion completion = new Completion() {
            @Override
            public void succeed(long result) {}

            @Override
            public void fail(Fault fault) {
                routes.ports.endCall(tag, pending -> pending.fail(fault));
            }
        };
        try {
            send(port, tag, body, completion);
        } catch (YonderException e) {
            completion.fail(Fault.of(e));
        }
        return reply;
    }

    @Override
    public void reply(long tag, byte[] body) {
        try {
            sendUnordered(Ports.REPLY, tag, body);
        } catch (OutOfMemoryError e) {
            refuse(tag, routes.noMemory("send an answer", body.length, e));
        }
    }

    @Override
    public void replyInOrder(long tag, byte[] body, Completion completion) {
        send(Ports.REPLY, tag, body, completion);
    }

    @Override
    public void refuse(long tag, Fault fault) {
        sendUnordered(Ports.REFUSAL, tag, fault.encode());
    }

    private static void checkSize(byte[] body) {
        if (body.length > MAX_MESSAGE_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a message of " + body.length + " bytes is past the limit of " + MAX_MESSAGE_BYTES);
        }
    }
}
